package io.blocklane.internal.proto;

/** The initiator names that are reserved for the CSI driver, which draws one for each attachment of a volume to a node. */
public final class CsiNames {
    public static final String IQN_PREFIX = "iqn.2026-12.io.blocklane:csi.";

    private CsiNames() {}
}
