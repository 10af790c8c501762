package io.blocklane.internal.target.cluster;

import io.blocklane.internal.target.volume.Records;
import io.blocklane.internal.target.volume.VolumeChange;
import java.util.List;

/** A change to a group other than a write. Each replica makes it exactly once, between two flushes. */
record Step(List<VolumeChange> changes, List<Records.Edit> edits) {}
