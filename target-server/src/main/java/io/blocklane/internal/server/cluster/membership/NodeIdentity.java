package io.blocklane.internal.server.cluster.membership;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.cluster.raft.LocalRecords;
import io.blocklane.internal.server.cluster.raft.LogFiles;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.ratis.util.AtomicFileOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * The random id by which the other nodes recognize this node's data directory. The id is kept in the catalog's store
 * and, once the node has first joined its cluster, in a file beside that store. Either copy restores the other.
 */
public final class NodeIdentity {
    private static final String RECORD = LocalRecords.PREFIX + "identity";

    private final Path file;
    private volatile String id = "";

    public NodeIdentity(Path groupsDirectory) {
        file = groupsDirectory.resolve("identity");
    }

    public String id() {
        return id;
    }

    /** Whether this directory has been in the catalog's group, whatever is left of its replica. */
    public boolean hasJoined() {
        return Files.exists(file);
    }

    /**
     * Loads the id, or creates one for a new data directory.
     *
     * @param catalog the catalog's replica, or null if its store is damaged
     */
    public void load(@Nullable Replica catalog) throws IOException {
        if (catalog != null && !catalog.record(RECORD).isEmpty()) {
            id = catalog.record(RECORD);
        } else if (hasJoined()) {
            id = readFile();
        } else if (catalog == null) {
            throw new IOException(
                    "the catalog's store is damaged, and " + file + " is missing, so the other nodes would not"
                            + " know this one: run `blocklane accept-loss`, or use `blocklane cluster replace`");
        } else {
            id = Catalog.newWwid();
            catalog.commitLocal(new Records.Put(RECORD, id));
        }
    }

    private String readFile() throws IOException {
        return new String(Files.readAllBytes(file), UTF_8);
    }

    public void save(Replica catalog) throws IOException {
        if (!catalog.record(RECORD).equals(id)) {
            catalog.commitLocal(new Records.Put(RECORD, id));
        }
        if (!hasJoined() || !readFile().equals(id)) {
            try (OutputStream out = new AtomicFileOutputStream(file.toFile())) {
                out.write(id.getBytes(UTF_8));
            }
            LogFiles.sync(requireNonNull(file.getParent()));
        }
    }
}
