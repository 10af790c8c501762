package io.blocklane.client;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SeekableByteChannel;
import java.util.concurrent.locks.ReadWriteLock;

/** Presents a mount as a file of fixed size. */
final class VolumeChannel implements SeekableByteChannel {
    private final Mount mount;

    /** Shared by the mount's channels, so that no write intervenes in the read-modify-write of a partial block. */
    private final ReadWriteLock writes;

    private long position;
    private volatile boolean open = true;

    VolumeChannel(Mount mount, ReadWriteLock writes) {
        this.mount = mount;
        this.writes = writes;
    }

    @Override
    public synchronized int read(ByteBuffer into) throws IOException {
        if (position >= size()) {
            return -1;
        }
        return move(into, (int) Math.min(into.remaining(), size() - position), false);
    }

    @Override
    public synchronized int write(ByteBuffer from) throws IOException {
        if (from.remaining() > size() - position) {
            throw new IOException(
                    from.remaining() + " bytes at offset " + position + " go past the volume's end, " + size());
        }
        return move(from, from.remaining(), true);
    }

    private int move(ByteBuffer data, int length, boolean write) throws IOException {
        int blockSize = mount.blockSize();
        for (int left = length; left > 0; ) {
            int skip = (int) (position % blockSize);
            boolean whole = skip == 0 && left >= blockSize;
            int count = whole ? left - left % blockSize : Math.min(left, blockSize - skip);
            ByteBuffer part = data.slice(data.position(), count);
            if (!whole) {
                moveWithinBlock(part, skip, write);
            } else if (write) {
                writes.readLock().lock();
                try {
                    mount.write(position, part);
                } finally {
                    writes.readLock().unlock();
                }
            } else {
                mount.read(position, part);
            }
            data.position(data.position() + count);
            position += count;
            left -= count;
        }
        return length;
    }

    private void moveWithinBlock(ByteBuffer part, int skip, boolean write) throws IOException {
        ByteBuffer block = ByteBuffer.allocate(mount.blockSize());
        if (!write) {
            mount.read(position - skip, block);
            part.put(0, block, skip, part.limit());
            return;
        }
        writes.writeLock().lock();
        try {
            mount.read(position - skip, block);
            mount.write(position - skip, block.put(skip, part, 0, part.limit()).clear());
        } finally {
            writes.writeLock().unlock();
        }
    }

    @Override
    public synchronized long position() throws IOException {
        requireOpen();
        return position;
    }

    @Override
    public synchronized SeekableByteChannel position(long next) throws IOException {
        requireOpen();
        if (next < 0) {
            throw new IllegalArgumentException("a position cannot be negative");
        }
        position = next;
        return this;
    }

    @Override
    public long size() throws IOException {
        requireOpen();
        return mount.size();
    }

    @Override
    public SeekableByteChannel truncate(long size) throws IOException {
        if (size < size()) {
            throw new IOException("only the server can change a volume's size");
        }
        return this;
    }

    private void requireOpen() throws ClosedChannelException {
        if (!open) {
            throw new ClosedChannelException();
        }
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public void close() {
        open = false;
    }
}
