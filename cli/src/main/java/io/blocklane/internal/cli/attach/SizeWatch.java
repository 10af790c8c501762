package io.blocklane.internal.cli.attach;

import io.blocklane.client.Mount;
import io.blocklane.client.RailStatus;
import io.blocklane.internal.server.config.Sizes;
import java.io.Closeable;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Follows the volume's size. A SCSI target reports a change only in answer to a command, so an idle mount has to ask. */
final class SizeWatch {
    private static final Logger LOG = LoggerFactory.getLogger(SizeWatch.class);
    private static final long POLL_MILLIS = 2000;

    private SizeWatch() {}

    /**
     * @param initial the size that the device was given
     * @param device null if there is only the socket
     */
    static Closeable start(Mount mount, long initial, @Nullable KernelDevice device) {
        Thread thread = new Thread(() -> follow(mount, initial, device), "size-watch");
        thread.setDaemon(true);
        thread.start();
        return thread::interrupt;
    }

    private static void follow(Mount mount, long initial, @Nullable KernelDevice device) {
        try {
            for (long known = initial; ; Thread.sleep(POLL_MILLIS)) {
                long size = ask(mount);
                if (size != known) {
                    known = size;
                    announce(size, device);
                }
            }
        } catch (InterruptedException | IllegalStateException e) {
            LOG.debug("The mount is closing, so its size is followed no longer");
        }
    }

    private static long ask(Mount mount) {
        try {
            // A query that waited for a rail would hold up the closing of the mount.
            return mount.rails().stream().anyMatch(RailStatus::isUp) ? mount.refreshSize() : mount.size();
        } catch (IOException e) {
            return mount.size();
        }
    }

    private static void announce(long size, @Nullable KernelDevice device) {
        LOG.info("The volume now has {}. Clients of the socket see that when they next connect", Sizes.format(size));
        if (device != null) {
            try {
                device.resize(size);
                LOG.info("{} has the new size", device.path());
            } catch (IOException e) {
                LOG.warn("{} keeps its old size until it is attached again: {}", device.path(), e.getMessage());
            }
        }
    }
}
