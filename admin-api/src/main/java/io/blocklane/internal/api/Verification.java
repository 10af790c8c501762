package io.blocklane.internal.api;

import java.util.List;
import java.util.Map;

/**
 * The result of comparing the replicas of every group, for the API.
 */
public record Verification(List<GroupDigests> groups) {
    /**
     * @param equal whether every replica has given a digest, and all are the same
     * @param differs whether two are known to differ. With neither, a replica did not take part
     * @param index the entry of the log after which they were taken; -1 if the group has no leader
     * @param digests by node
     */
    public record GroupDigests(int id, boolean equal, boolean differs, long index, Map<String, String> digests) {}
}
