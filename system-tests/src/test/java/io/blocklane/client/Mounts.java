package io.blocklane.client;

import io.blocklane.client.internal.Discovery;
import io.blocklane.client.internal.Sessions;
import io.blocklane.internal.verbs.Fabric;
import java.io.IOException;
import java.util.List;

/** Lets tests put the client on a fabric of their choice. */
public final class Mounts {
    private Mounts() {}

    public static Mount open(List<String> uris, MountOptions options, Fabric fabric) throws IOException {
        return Mount.open(uris, options, new Sessions(() -> fabric));
    }

    public static Mount open(String uri, MountOptions options, Fabric fabric) throws IOException {
        return open(List.of(uri), options, fabric);
    }

    public static List<String> discover(String portal, Fabric fabric) throws IOException {
        return Discovery.run(portal, MountOptions.defaults().settings(), new Sessions(() -> fabric));
    }
}
