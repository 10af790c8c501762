package io.blocklane.internal.target.volume;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import java.util.List;
import java.util.Map;

/**
 * A change to a store's set of volumes, as a plain value that a replicated log can carry. Each may be repeated until
 * it has succeeded, as long as nothing writes to a volume that it makes or replaces.
 */
@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME, property = "change")
@JsonSubTypes({
    @JsonSubTypes.Type(VolumeChange.Create.class),
    @JsonSubTypes.Type(VolumeChange.Snapshot.class),
    @JsonSubTypes.Type(VolumeChange.Branch.class),
    @JsonSubTypes.Type(VolumeChange.Resize.class),
    @JsonSubTypes.Type(VolumeChange.Delete.class)
})
public sealed interface VolumeChange {
    /** That of every volume that it touches. */
    int group();

    record Create(VolumeSpec spec) implements VolumeChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(spec.id());
        }
    }

    /**
     * Freezes volumes, all at one moment.
     *
     * @param sources by the id of each new snapshot, that of its volume
     */
    record Snapshot(Map<Long, Long> sources) implements VolumeChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(sources.values().iterator().next());
        }
    }

    /** Gives a volume, which need not exist yet, the content of a snapshot of at most its size: a clone, or a rollback. */
    record Branch(VolumeSpec spec, long snapshot) implements VolumeChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(spec.id());
        }
    }

    /** What is cut off is discarded, so that it reads as zeros if the volume grows again. */
    record Resize(long id, long size) implements VolumeChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(id);
        }
    }

    /**
     * The space comes back in the background.
     *
     * @param account the volume whose figures show that space meanwhile
     */
    record Delete(List<Long> ids, long account) implements VolumeChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(account);
        }
    }
}
