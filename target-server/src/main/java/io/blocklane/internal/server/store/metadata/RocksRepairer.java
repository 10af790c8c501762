package io.blocklane.internal.server.store.metadata;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import jnr.ffi.LibraryLoader;
import jnr.ffi.Pointer;
import jnr.ffi.byref.PointerByReference;
import org.rocksdb.RocksDB;

/**
 * RocksDB's repairer. It writes a new MANIFEST for the tables and write-ahead logs that it finds in a directory, and
 * leaves out any table with a corrupt block. RocksJava does not offer it, but its native library exports the C API.
 */
final class RocksRepairer {
    private static final String LIBRARY = "librocksdbjni";

    /** Public, since jnr-ffi implements it from another class loader. */
    public interface Calls {
        Pointer rocksdb_options_create();

        void rocksdb_get_options_from_string(Pointer base, String text, Pointer result, PointerByReference error);

        void rocksdb_options_destroy(Pointer options);

        void rocksdb_repair_db(Pointer options, String directory, PointerByReference error);

        void rocksdb_free(Pointer memory);
    }

    private RocksRepairer() {}

    /** Repairs the database in place. This changes and deletes files, so pass a copy of the directory. */
    static void repair(Path directory) throws IOException {
        RocksLogHeaders.resetCorruptTypes(directory);
        Calls calls = LibraryLoader.create(Calls.class).failImmediately().load(loadedLibrary());
        PointerByReference error = new PointerByReference();
        Pointer options = calls.rocksdb_options_create();
        // Without the merge operator, the repairer would drop every write-ahead log that holds an appended value.
        calls.rocksdb_get_options_from_string(
                options, "merge_operator=" + RocksMetadata.MERGE_OPERATOR, options, error);
        if (error.getValue() == null) {
            calls.rocksdb_repair_db(options, directory.toString(), error);
        }
        calls.rocksdb_options_destroy(options);
        if (error.getValue() != null) {
            String message = error.getValue().getString(0);
            calls.rocksdb_free(error.getValue());
            throw new IOException("cannot repair the metadata in " + directory + ": " + message);
        }
    }

    /** Finds the native library in the process's memory map, since RocksJava may unpack it under a temporary name. */
    private static String loadedLibrary() throws IOException {
        RocksDB.loadLibrary();
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(mapping -> mapping.contains(LIBRARY))
                .map(mapping -> mapping.substring(mapping.indexOf('/')))
                .findFirst()
                .orElseThrow(() -> new IOException("RocksDB's native library is not loaded"));
    }
}
