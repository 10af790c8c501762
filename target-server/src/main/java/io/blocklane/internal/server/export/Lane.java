package io.blocklane.internal.server.export;

/**
 * A class of service.
 *
 * @param weight its share of the server while other lanes are busy too
 * @param typeOfService what its packets are marked with; 0 leaves that to the fabric
 */
public record Lane(String name, int weight, int typeOfService) {
    public static final String DEFAULT = "default";
}
