package io.blocklane.internal.target.cluster;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.target.volume.Records;
import io.blocklane.internal.target.volume.VolumeChange;
import java.util.List;

/** A change to a group other than a write. Each replica makes it exactly once, between two flushes. */
record Step(
        @JsonProperty("changes") List<VolumeChange> changes,
        @JsonProperty("edits") List<Records.Edit> edits) {}
