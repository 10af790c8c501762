package io.blocklane.internal.server.cluster.membership;

/**
 * What a node may store or send only once the cluster has reached a feature level, because older nodes cannot read it.
 * Ask {@link Membership#has} before using one in the background, and call {@link FeatureLevel#require} in a command.
 */
public enum Feature {
    REPLICA_DIGESTS(2, "comparing replicas"),
    VOLUME_QUIESCE(2, "replacing the content of a volume that is exported"),
    RECONCILE_REQUEST(2, "waiting for the catalog to be reconciled"),
    SPACE_OF_MANY(2, "asking for the space of many snapshots at once"),
    NODE_STATUS(2, "asking other nodes for their status, space and scrubs"),
    NVME(2, "NVMe"),
    RESIGNATION(2, "handing over without waiting for the lease"),
    NODE_SETTINGS(2, "marking a node for maintenance"),
    GROUP_MOVES(2, "changing a volume's group or replicas"),
    SNAPSHOT_CUTS(2, "a snapshot of volumes in different groups"),
    /** Schedules, backups to repositories, labels, groups of hosts, and new names for volumes. */
    MANAGEMENT(2, "this command");

    /** The highest level that this build supports. */
    public static final int SUPPORTED_LEVEL = 2;

    private final int level;
    private final String description;

    Feature(int level, String description) {
        this.level = level;
        this.description = description;
    }

    int level() {
        return level;
    }

    /** Names the feature in messages for the administrator, as the subject of a sentence. */
    String description() {
        return description;
    }
}
