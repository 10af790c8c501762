package io.blocklane.internal.api;

import java.util.List;
import java.util.Map;

/**
 * The result of comparing the replicas of every group, for the API.
 */
public record Verification(List<GroupDigests> groups) {
    /**
     * @param equal whether every replica has reported a digest, and all digests are the same
     * @param differs whether two replicas are known to differ. If both flags are false, a replica did not take part
     * @param index the log entry after which the digests were taken; -1 if the group has no leader
     * @param digests the digests by node name
     */
    public record GroupDigests(int id, boolean equal, boolean differs, long index, Map<String, String> digests) {}
}
