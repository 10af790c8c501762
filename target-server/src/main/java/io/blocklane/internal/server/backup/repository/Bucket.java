package io.blocklane.internal.server.backup.repository;

import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * Named objects in folders. An object appears whole or not at all, and once a call has returned, every later call sees its
 * effect, as S3 guarantees.
 */
interface Bucket extends Closeable {
    /** Far above the largest part, and above the catalog and the index of the largest server. */
    int MAX_OBJECT_BYTES = 64 << 20;

    interface Visitor {
        /** @param name without its folder */
        void visit(String name, long bytes) throws IOException;
    }

    /** The object is durable on return. */
    void put(String name, byte[] content, int length) throws IOException;

    /** Reads at most one byte more than {@link #MAX_OBJECT_BYTES}. */
    Optional<byte[]> get(String name) throws IOException;

    /** Deleting an object that does not exist is no error. */
    void delete(String name) throws IOException;

    /** Visits the objects of a folder, whose name ends with a slash, in any order. The visitor may delete them. */
    void list(String folder, Visitor visitor) throws IOException;

    List<String> foldersIn(String folder) throws IOException;
}
