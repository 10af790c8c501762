package io.blocklane.internal.server.volume;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A change to a store's set of volumes, as a plain value that a replicated log can carry. A change may be retried until
 * it succeeds, as long as nothing writes to a volume that it creates or replaces.
 */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "change")
@JsonSubTypes({
    @JsonSubTypes.Type(StoreChange.Create.class),
    @JsonSubTypes.Type(StoreChange.Snapshot.class),
    @JsonSubTypes.Type(StoreChange.Branch.class),
    @JsonSubTypes.Type(StoreChange.Resize.class),
    @JsonSubTypes.Type(StoreChange.Delete.class)
})
public sealed interface StoreChange {
    /** The Raft group of the volumes that this change touches. They all belong to the same group. */
    int group();

    /** @param drives where a single server puts the volume, or null to leave that to the server */
    @JsonTypeName("Create")
    record Create(
            @JsonProperty("spec") VolumeSpec spec,

            @JsonProperty("drives") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            DriveChoice drives)
            implements StoreChange {
        public Create(VolumeSpec spec) {
            this(spec, null);
        }

        @Override
        public int group() {
            return VolumeSpec.groupOf(spec.id());
        }
    }

    /**
     * Takes snapshots of several volumes, all at the same point in time.
     *
     * @param sources maps the id of each new snapshot to the id of its volume
     */
    @JsonTypeName("Snapshot")
    record Snapshot(@JsonProperty("sources") Map<Long, Long> sources) implements StoreChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(sources.values().iterator().next());
        }
    }

    /**
     * A clone or a rollback: gives a volume, which need not exist yet, the content of a snapshot of at most its size.
     */
    @JsonTypeName("Branch")
    record Branch(
            @JsonProperty("spec") VolumeSpec spec,
            @JsonProperty("snapshot") long snapshot) implements StoreChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(spec.id());
        }
    }

    /**
     * Resizes a volume. A shrink discards the part that is cut off, so that it reads as zeros if the volume regrows.
     */
    @JsonTypeName("Resize")
    record Resize(
            @JsonProperty("id") long id,
            @JsonProperty("size") long size) implements StoreChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(id);
        }
    }

    /**
     * Deletes volumes or snapshots. Their space is reclaimed in the background.
     *
     * @param owningVolume the volume under which that space is reported until it is reclaimed
     */
    @JsonTypeName("Delete")
    record Delete(
            @JsonProperty("ids") List<Long> ids,
            @JsonProperty("account") long owningVolume) implements StoreChange {
        @Override
        public int group() {
            return VolumeSpec.groupOf(owningVolume);
        }
    }
}
