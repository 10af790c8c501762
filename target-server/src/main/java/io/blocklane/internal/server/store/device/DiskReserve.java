package io.blocklane.internal.server.store.device;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.Libc;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the metadata writable on a full disk, so that discards and deletes can still free space. Payload writes stop
 * short of the last {@code reserve} bytes. In case other programs fill the disk, a ballast file holds the same amount
 * again, and is deleted when the space is needed.
 */
public final class DiskReserve implements Headroom {
    private static final Logger LOG = LoggerFactory.getLogger(DiskReserve.class);
    private static final long BYTES_BETWEEN_CHECKS = 16 << 20;
    private static final int OWNER_ONLY = 0600;

    private final Path ballast;
    private final FileStore disk;
    private final long reserve;
    private volatile boolean held;
    private boolean full;
    private long allowance;

    public DiskReserve(Path ballast, long reserve) throws IOException {
        this.ballast = ballast;
        this.reserve = reserve;
        disk = Files.getFileStore(requireNonNull(ballast.getParent()));
        held = Files.exists(ballast) && Files.size(ballast) == reserve;
        if (!held) {
            Files.deleteIfExists(ballast);
        }
        refresh();
    }

    @Override
    public synchronized boolean admit(int bytes) {
        if (allowance < bytes) {
            measure(bytes);
        }
        if (allowance < bytes) {
            return false;
        }
        allowance -= bytes;
        return true;
    }

    @Override
    public synchronized boolean refresh() {
        measure(Volume.MAX_TRANSFER);
        return full;
    }

    @Override
    public long availableBytes() {
        return held ? freeBytes() - reserve : 0;
    }

    private void measure(int wanted) {
        long free = freeBytes();
        if (held && free < reserve / 2) {
            releaseBallast();
        } else if (!held && free > 2 * reserve) {
            takeBallast();
            free = freeBytes();
        }
        allowance = held ? Math.min(free - reserve, BYTES_BETWEEN_CHECKS) : 0;
        if (!full && allowance < wanted) {
            full = true;
            LOG.warn(
                    "The disk of {} is full: writes fail until there is room; reads, discards and deletes go on",
                    ballast.getParent());
        } else if (full && allowance >= Volume.MAX_TRANSFER) {
            full = false;
            LOG.info("The disk has room again");
        }
    }

    private long freeBytes() {
        try {
            return disk.getUsableSpace();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void takeBallast() {
        int fd = Libc.CALLS.open(
                (ballast + "\0").getBytes(UTF_8), Libc.O_RDWR | Libc.O_CREAT | Libc.O_CLOEXEC, OWNER_ONLY);
        if (fd >= 0) {
            held = Libc.CALLS.posix_fallocate(fd, 0, reserve) == 0;
            Libc.CALLS.close(fd);
        }
        if (!held) {
            releaseBallast();
        }
    }

    @Override
    public synchronized void releaseBallast() {
        held = false;
        allowance = 0;
        try {
            Files.deleteIfExists(ballast);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
