package io.blocklane.client;

import io.blocklane.client.internal.Sessions;
import io.blocklane.internal.verbs.Fabric;
import java.io.IOException;

/** Lets tests put the client on a fabric of their choice. */
public final class Mounts {
    private Mounts() {}

    public static Mount open(String uri, MountOptions options, Fabric fabric) throws IOException {
        return Mount.open(uri, options, new Sessions(() -> fabric));
    }
}
