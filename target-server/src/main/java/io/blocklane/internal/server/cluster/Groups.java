package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/**
 * The groups that this node knows of, with or without a replica. A group is built the first time that it is asked for.
 */
final class Groups {
    private final Map<Integer, GroupParts> byNumber = new ConcurrentSkipListMap<>();
    private final IntFunction<GroupParts> build;

    Groups(IntFunction<GroupParts> build) {
        this.build = build;
    }

    GroupParts parts(int number) {
        return byNumber.computeIfAbsent(number, build::apply);
    }

    List<GroupParts> allParts() {
        return List.copyOf(byNumber.values());
    }

    Group get(int number) {
        return parts(number).group();
    }

    Group catalog() {
        return get(ClusterMap.CATALOG_GROUP);
    }

    Group ofVolume(long id) {
        return get(VolumeSpec.groupOf(id));
    }

    Stream<Group> all() {
        return byNumber.values().stream().map(GroupParts::group);
    }
}
