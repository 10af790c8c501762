package io.blocklane.internal.server.cluster.raft;

import io.blocklane.internal.server.volume.Records;
import java.io.IOException;

/** The records in a replica's store that belong to this node alone, and are not replicated. */
public interface LocalRecords {
    /** The prefix of every local record's key. */
    String PREFIX = "local/";

    /** Empty if there is no such record. */
    String get(String key);

    /**
     * Commits the edit, which is on disk when this returns. The call does not wait for a log entry that is being
     * applied.
     */
    void commitLocal(Records.Edit edit) throws IOException;
}
