package io.blocklane.internal.server.cluster.raft;

import io.blocklane.internal.server.volume.Records;
import java.io.IOException;

/** The records in a replica's store that belong to this node alone, and are not replicated. */
public interface LocalRecords {
    /** Their keys start with this. */
    String PREFIX = "local/";

    /** Empty if there is no such record. */
    String get(String key);

    /** The edit is on disk when this returns. It does not wait for a log entry that is being applied. */
    void commitLocal(Records.Edit edit) throws IOException;
}
