package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.AdminCredentials;
import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.DriveStores;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.store.device.DataDirectory;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The files through which local commands find the API. They are in the data directory and on every drive, so that the
 * loss of one drive does not lock the administrator out.
 */
public final class CredentialFiles implements Closeable {

    /** How long to wait for a directory that may be on a hung drive. */
    private static final Duration PATIENCE = Duration.ofSeconds(2);

    private final Path home;
    private final Supplier<List<Path>> drives;
    private final String token;
    private final Map<Path, CompletableFuture<Boolean>> writes = new HashMap<>();
    private final Map<Path, CompletableFuture<Boolean>> cleanUps = new HashMap<>();
    private @Nullable String url;

    /** @param drives the directories of the drives that are online. A cluster's node gives none */
    public CredentialFiles(Path home, Supplier<List<Path>> drives) throws IOException {
        this.home = home;
        this.drives = drives;
        List<Path> online = drives.get();
        token = AdminCredentials.loadOrCreateToken(online.contains(home) || online.isEmpty() ? home : online.get(0));
    }

    String token() {
        return token;
    }

    /** Throws unless some directory has taken the files. */
    void publish(String localUrl) throws IOException {
        List<CompletableFuture<Boolean>> started;
        synchronized (this) {
            url = localUrl;
            refresh();
            started = List.copyOf(writes.values());
        }
        BooleanSupplier late = Waits.after(PATIENCE);
        Waits.forAll(started, () -> late.getAsBoolean() && started.stream().anyMatch(Waits::hasSucceeded));
        if (started.stream().noneMatch(Waits::hasSucceeded)) {
            throw new IOException("cannot write the API's address to " + home + ": " + Waits.problemOf(started.get(0)));
        }
    }

    /** Writes the files wherever they are missing, and deletes them from removed drives, in the background. */
    public synchronized void refresh() {
        if (url == null) {
            return;
        }
        AdminCredentials credentials = new AdminCredentials(url, token);
        Set<Path> inUse = Stream.concat(Stream.of(home), drives.get().stream()).collect(Collectors.toSet());
        writes.forEach((directory, last) -> {
            if (!inUse.contains(directory) && last.isDone()) {
                cleanUps.compute(
                        directory,
                        (unused, earlier) -> earlier != null && !earlier.isDone()
                                ? earlier
                                : Detached.start(() -> cleanUp(directory)));
            }
        });
        for (Path directory : inUse) {
            writes.compute(
                    directory,
                    (unused, last) -> last != null && !last.isDone()
                            ? last
                            : Detached.start(() -> {
                                credentials.publishIn(DataDirectory.createPrivately(directory));
                                return true;
                            }));
        }
    }

    private static boolean cleanUp(Path directory) throws IOException {
        if (!DriveStores.ON_DISK.exists(directory)) {
            AdminCredentials.withdrawAll(directory);
        }
        return true;
    }

    @Override
    public void close() throws IOException {
        List<CompletableFuture<?>> removals = new ArrayList<>();
        synchronized (this) {
            url = null;
            writes.forEach((directory, last) -> removals.add(last.handle((done, failure) -> true)
                    .thenCompose(ended -> Detached.start(() -> {
                        AdminCredentials.withdrawUrl(directory);
                        return true;
                    }))));
        }
        Waits.forAll(removals, Waits.after(PATIENCE));
        // A drive that has failed keeps its file, and is no reason to fail the stop.
        if (!removals.isEmpty() && removals.stream().noneMatch(Waits::hasSucceeded)) {
            throw new IOException(
                    "cannot delete the API's address from " + home + ": " + Waits.problemOf(removals.get(0)));
        }
    }
}
