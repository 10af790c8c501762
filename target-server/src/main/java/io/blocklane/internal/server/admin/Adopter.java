package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import java.io.IOException;

/** Has a single server become the first node of a cluster, soon after the call. */
public interface Adopter {
    void accept(Api.Adoption request) throws IOException;
}
