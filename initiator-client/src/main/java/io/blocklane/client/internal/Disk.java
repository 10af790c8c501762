package io.blocklane.client.internal;

import io.blocklane.client.ScsiException;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Inquiry;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Unmap;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** A logical unit behind a session: turns reads and writes into SCSI commands, within the target's limits. */
public final class Disk {
    private static final ByteBuffer NO_MEMORY = ByteBuffer.allocateDirect(0);
    private static final int REPLY_BYTES = 255;

    private final SessionDriver driver;
    private final int lun;
    private final Geometry geometry;

    private Disk(SessionDriver driver, int lun) throws IOException {
        this.driver = driver;
        this.lun = lun;
        ByteBuffer capacity = ask(Cdb.of(Opcode.SERVICE_ACTION_IN_16)
                .with(Cdb.SERVICE_ACTION, Opcode.READ_CAPACITY_16)
                .withCount(REPLY_BYTES));
        ByteBuffer limits;
        try {
            limits = ask(Cdb.of(Opcode.INQUIRY)
                    .with(Inquiry.EVPD, 1)
                    .with(Inquiry.PAGE_CODE, Inquiry.Page.BLOCK_LIMITS)
                    .with(Inquiry.ALLOCATION_LENGTH, REPLY_BYTES));
        } catch (ScsiException e) {
            limits = ByteBuffer.allocate(REPLY_BYTES); // the page is optional
        }
        geometry = Geometry.parse(capacity, limits);
    }

    /** Takes over the session, even if it fails. */
    public static Disk open(Session session, int lun, Duration timeout) throws IOException {
        SessionDriver driver = new SessionDriver(session, timeout);
        driver.start();
        try {
            return new Disk(driver, lun);
        } catch (IOException | RuntimeException e) {
            driver.close();
            throw e;
        }
    }

    private ByteBuffer ask(Cdb cdb) throws IOException {
        ByteBuffer reply = ByteBuffer.allocateDirect(REPLY_BYTES);
        try {
            withTemporary(cdb, Direction.IN, reply).join();
            return reply;
        } catch (CompletionException e) {
            throw e.getCause() instanceof IOException cause ? cause : new IOException(e);
        }
    }

    private CompletableFuture<Command> withTemporary(Cdb cdb, Direction direction, ByteBuffer memory) {
        return driver.submit(new Command(lun, cdb, direction, memory, 0, memory.capacity()))
                .whenComplete((done, failure) -> driver.forget(memory));
    }

    public Geometry geometry() {
        return geometry;
    }

    /** Completes only when every fragment has, failed or not. */
    public CompletableFuture<Void> transfer(
            Direction direction, long offset, ByteBuffer memory, int start, int length) {
        geometry.check(offset, length);
        CompletableFuture<?>[] fragments =
                new CompletableFuture<?>[(length + geometry.maxTransfer() - 1) / geometry.maxTransfer()];
        for (int i = 0; i < fragments.length; i++) {
            int skip = i * geometry.maxTransfer();
            int bytes = Math.min(length - skip, geometry.maxTransfer());
            Cdb cdb = Cdb.of(direction == Direction.IN ? Opcode.READ_16 : Opcode.WRITE_16)
                    .withLba((offset + skip) / geometry.blockSize())
                    .withCount(bytes / geometry.blockSize());
            fragments[i] = driver.submit(new Command(lun, cdb, direction, memory, start + skip, bytes))
                    .thenAccept(Disk::requireAllMoved);
        }
        return CompletableFuture.allOf(fragments);
    }

    private static void requireAllMoved(Command command) {
        if (command.residual != 0) {
            throw new CompletionException(new IOException(
                    "the target moved " + (command.length - command.residual) + " of " + command.length + " bytes"));
        }
    }

    public CompletableFuture<Void> flush() {
        return CompletableFuture.allOf(
                driver.submit(new Command(lun, Cdb.of(Opcode.SYNCHRONIZE_CACHE_10), Direction.NONE, NO_MEMORY, 0, 0)));
    }

    public CompletableFuture<Void> discard(long offset, long length) {
        geometry.check(offset, length);
        CompletableFuture<Void> done = new CompletableFuture<>();
        discardFrom(offset, offset + length, done);
        return done;
    }

    /** One command at a time, so that a huge range takes no more memory than a small one. */
    private void discardFrom(long offset, long end, CompletableFuture<Void> done) {
        if (offset == end) {
            done.complete(null);
            return;
        }
        long bytes = Math.min(end - offset, geometry.maxDiscard());
        ByteBuffer list = ByteBuffer.allocateDirect(Unmap.HEADER_SIZE + Unmap.DESCRIPTOR_SIZE);
        Unmap.DATA_LENGTH.putLengthOfRest(list);
        Unmap.DESCRIPTORS_LENGTH.put(list, Unmap.DESCRIPTOR_SIZE);
        ByteBuffer descriptor = list.slice(Unmap.HEADER_SIZE, Unmap.DESCRIPTOR_SIZE);
        Unmap.LBA.put(descriptor, offset / geometry.blockSize());
        Unmap.BLOCKS.put(descriptor, bytes / geometry.blockSize());
        var unused = withTemporary(Cdb.of(Opcode.UNMAP).withCount(list.capacity()), Direction.OUT, list)
                .whenComplete((command, failure) -> {
                    if (failure == null) {
                        discardFrom(offset + bytes, end, done);
                    } else {
                        done.completeExceptionally(failure);
                    }
                });
    }

    public void forget(ByteBuffer memory) {
        driver.forget(memory);
    }

    public void close() throws IOException {
        driver.close();
    }
}
