package io.blocklane.client.internal.session;

/** Where a node of a cluster takes logins. */
public record NodePortal(int node, TargetUri.Transport transport, String host, int port) {

    /** The same volume as {@code known}, through this portal. */
    public TargetUri uriLike(TargetUri known) {
        return new TargetUri(transport, host, port, known.target(), known.lun());
    }
}
