package io.blocklane.internal.server.volume;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import java.util.List;
import java.util.Map;

/**
 * A change to a store's set of volumes, as a plain value that a replicated log can carry. Each may be repeated until
 * it has succeeded, as long as nothing writes to a volume that it makes or replaces.
 */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "change")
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

    @JsonTypeName("Create")
    record Create(@JsonProperty("spec") VolumeSpec spec) implements VolumeChange {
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
    @JsonTypeName("Snapshot")
    record Snapshot(@JsonProperty("sources") Map<Long, Long> sources) implements VolumeChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(sources.values().iterator().next());
        }
    }

    /** Gives a volume, which need not exist yet, the content of a snapshot of at most its size: a clone, or a rollback. */
    @JsonTypeName("Branch")
    record Branch(
            @JsonProperty("spec") VolumeSpec spec,
            @JsonProperty("snapshot") long snapshot) implements VolumeChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(spec.id());
        }
    }

    /** What is cut off is discarded, so that it reads as zeros if the volume grows again. */
    @JsonTypeName("Resize")
    record Resize(
            @JsonProperty("id") long id,
            @JsonProperty("size") long size) implements VolumeChange {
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
    @JsonTypeName("Delete")
    record Delete(
            @JsonProperty("ids") List<Long> ids,
            @JsonProperty("account") long account) implements VolumeChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(account);
        }
    }
}
