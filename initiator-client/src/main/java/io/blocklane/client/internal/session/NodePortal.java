package io.blocklane.client.internal.session;

/** An address at which a cluster node accepts logins. */
public record NodePortal(int node, TargetUri.Transport transport, String host, int port) {

    /** Returns the URI that reaches the same volume as {@code known} through this portal. */
    public TargetUri uriLike(TargetUri known) {
        return new TargetUri(transport, host, port, known.target(), known.lun());
    }
}
