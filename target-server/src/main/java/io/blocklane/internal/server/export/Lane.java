package io.blocklane.internal.server.export;

/**
 * A class of service.
 *
 * @param weight the lane's share of the server while other lanes are busy too
 * @param typeOfService the type of service that the lane's packets are marked with; 0 leaves it to the fabric
 */
public record Lane(String name, int weight, int typeOfService) {
    public static final String DEFAULT = "default";
}
