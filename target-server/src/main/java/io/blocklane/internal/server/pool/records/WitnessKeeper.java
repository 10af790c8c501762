package io.blocklane.internal.server.pool.records;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.pool.drive.DriveLabel;
import io.blocklane.internal.server.pool.drive.JsonFile;
import io.blocklane.internal.server.store.device.DataDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a pool's {@link Witness} up to date. The pool's records call it under their lock. */
public final class WitnessKeeper {
    private static final Logger LOG = LoggerFactory.getLogger(WitnessKeeper.class);

    private final Path file;
    private final Path home;
    private Witness witness;
    private boolean valid;

    /** Whether the file has been read or written, and not deleted since. */
    private boolean mayExist;

    public WitnessKeeper(Path directory, String pool, Path home) {
        this.home = home;
        file = Witness.fileOf(directory, pool);
        Optional<Witness> found = Witness.read(file);
        mayExist = found.isPresent();
        witness = found.orElse(new Witness(DriveLabel.newId(), pool, "", List.of(), 0, 0));
    }

    Witness asFound() {
        return witness;
    }

    Path file() {
        return file;
    }

    /** The id for the pool's records, which is empty if they must not rely on the witness. */
    String id() {
        return valid ? witness.id() : "";
    }

    /**
     * Writes the witness or, failing that, deletes it. Throws if an outdated witness is left.
     *
     * @param version the new lower bound of the pool's version
     */
    void write(List<String> paths, long run, long version) throws IOException {
        witness = new Witness(
                witness.id(), witness.pool(), home.toString(), paths, run, Math.max(version, witness.version()));
        try {
            if (paths.stream().anyMatch(file::startsWith)) {
                throw new IOException("it would lie on a drive");
            }
            DataDirectory.createPrivately(requireNonNull(file.getParent()));
            JsonFile.write(file, witness);
            mayExist = true;
            valid = true;
        } catch (IOException e) {
            if (valid || version == 0) {
                LOG.warn("The pool has no witness at {} ({}): see store.witness-dir", file, e.getMessage());
            }
            valid = false;
            remove();
        }
    }

    public void remove() throws IOException {
        try {
            // On a file system that has failed, a file does not seem to exist, and is back after the next mount.
            if (mayExist || Files.exists(file)) {
                Files.deleteIfExists(file);
                DataDirectory.sync(requireNonNull(file.getParent()));
            }
            mayExist = false;
        } catch (IOException e) {
            throw new IOException(
                    "the pool's witness can be neither updated nor deleted (" + e + "): see store.witness-dir", e);
        }
    }
}
