package io.blocklane.internal.server.config;

import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The settings that make a server a node of a cluster, with its certificate files beside the configuration. */
public record NodeSettings(
        String node, String address, @Nullable String rack, Map<String, String> peers) {
    public static final String CONFIG = "blocklane.yaml";
    public static final String CERTIFICATE = "node.pem";
    public static final String KEY = "node.key";
    public static final String AUTHORITY = "authority.pem";

    /** The configuration's section {@code cluster}. The names and addresses must have been parsed by {@link Setting}. */
    public String toYaml() {
        return """
                cluster:
                  node: "%s"
                  address: "%s"
                  peers: [%s]
                  certificate: %s
                  key: %s
                  authority: %s
                """.formatted(
                                node,
                                address,
                                peers.entrySet().stream()
                                        .map(peer -> '"' + peer.getKey() + "=" + peer.getValue() + '"')
                                        .collect(Collectors.joining(", ")),
                                CERTIFICATE,
                                KEY,
                                AUTHORITY)
                + (rack == null ? "" : "  rack: \"" + rack + "\"\n");
    }
}
