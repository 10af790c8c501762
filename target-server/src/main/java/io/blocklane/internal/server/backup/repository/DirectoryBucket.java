package io.blocklane.internal.server.backup.repository;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.store.device.DataDirectory;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A directory as a bucket, with a file for each object. Only its owner can read the files. */
record DirectoryBucket(Path root) implements Bucket {
    private interface Access<T> {
        T run() throws IOException;
    }

    /** The root is never created, so that a share which is not mounted gives an error and does not fill the disk beneath. */
    private <T> T access(Access<T> access) throws RepositoryException {
        if (!Files.isDirectory(root)) {
            throw new RepositoryException("the directory " + Names.quote(root.toString())
                    + " does not exist: create it, or mount its file system");
        }
        try {
            return access.run();
        } catch (IOException e) {
            String cause = e instanceof AccessDeniedException ? "permission denied" : e.getMessage();
            throw e instanceof RepositoryException own
                    ? own
                    : new RepositoryException(
                            "cannot use the directory " + Names.quote(root.toString()) + ": " + cause);
        }
    }

    @Override
    public void put(String name, byte[] content, int length) throws IOException {
        access(() -> {
            Path file = root.resolve(name);
            Path folder = requireNonNull(file.getParent());
            createDurably(folder);
            Path draft = Files.createTempFile(folder, "draft", "");
            try {
                try (OutputStream out = Files.newOutputStream(draft)) {
                    out.write(content, 0, length);
                }
                DataDirectory.sync(draft);
                Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Files.deleteIfExists(draft);
            }
            DataDirectory.sync(folder);
            return file;
        });
    }

    private void createDurably(Path folder) throws IOException {
        if (!folder.equals(root) && !Files.isDirectory(folder)) {
            Path parent = requireNonNull(folder.getParent());
            createDurably(parent);
            Files.createDirectories(folder);
            DataDirectory.sync(parent);
        }
    }

    @Override
    public Optional<byte[]> get(String name) throws IOException {
        return access(() -> {
            try (InputStream in = Files.newInputStream(root.resolve(name))) {
                return Optional.of(in.readNBytes(MAX_OBJECT_BYTES + 1));
            } catch (NoSuchFileException e) {
                return Optional.empty();
            }
        });
    }

    @Override
    public void delete(String name) throws IOException {
        access(() -> Files.deleteIfExists(root.resolve(name)));
    }

    @Override
    public void list(String folder, Visitor visitor) throws IOException {
        access(() -> {
            try (DirectoryStream<Path> files = Files.newDirectoryStream(root.resolve(folder), Files::isRegularFile)) {
                for (Path file : files) {
                    visitor.visit(
                            String.valueOf(file.getFileName()), file.toFile().length());
                }
                return true;
            } catch (NoSuchFileException e) {
                return false;
            }
        });
    }

    @Override
    public List<String> foldersIn(String folder) throws IOException {
        return access(() -> {
            try (Stream<Path> entries = Files.list(root.resolve(folder))) {
                return entries.filter(Files::isDirectory)
                        .map(entry -> String.valueOf(entry.getFileName()))
                        .toList();
            } catch (NoSuchFileException e) {
                return List.of();
            }
        });
    }

    @Override
    public void close() {}
}
