package io.blocklane.internal.proto.srp;

import io.blocklane.internal.proto.MalformedException;
import java.nio.ByteBuffer;

/**
 * The location of a command's data, parsed from the data buffer descriptor of an SRP_CMD and checked against the length
 * of that information unit. An instance is reused from one command to the next.
 */
public final class DataLayout {
    /** Twice the 2048 descriptors that a 1 MiB transfer needs if each sector has its own. */
    private static final int MAX_DESCRIPTORS = 4096;

    public static final int INDIRECT_LENGTH = MemoryDescriptor.SIZE;
    public static final int INDIRECT_ENTRIES = INDIRECT_LENGTH + Integer.BYTES;

    public enum Kind {
        NONE,
        /** The data is in the information unit itself, at {@link #offset}. */
        IMMEDIATE,
        /** A complete list of {@link #descriptors} memory descriptors starts at {@link #offset}. */
        LISTED,
        /** The descriptor at {@link #offset} points to a table of {@link #descriptors}, which has to be fetched. */
        REMOTE_TABLE
    }

    private Kind kind = Kind.NONE;
    private boolean out;
    private long length;
    private int offset;
    private int descriptors;

    /**
     * Parses a command's descriptor. For a bidirectional command, only the data-out descriptor is read. No supported
     * command is bidirectional.
     */
    public void parse(SrpRequest command, int iuLength, int immediateOffset) throws MalformedException {
        ByteBuffer bytes = command.bytes;
        int end = command.at + iuLength;
        out = command.outFormat() != SrpRequest.NO_DATA;
        offset = command.at + command.descriptorOffset();
        int format = out ? command.outFormat() : command.inFormat();
        switch (format) {
            case SrpRequest.NO_DATA -> {
                kind = Kind.NONE;
                length = 0;
            }
            case SrpRequest.DIRECT -> {
                require(offset + MemoryDescriptor.SIZE <= end, "a command is too short for its descriptor");
                kind = Kind.LISTED;
                length = MemoryDescriptor.length(bytes, offset);
                descriptors = 1;
            }
            case SrpRequest.INDIRECT -> parseIndirect(bytes, command.listedDescriptors(out), end);
            case SrpRequest.IMMEDIATE -> {
                require(
                        out && immediateOffset != SrpLogin.NO_IMMEDIATE_DATA,
                        "immediate data was not agreed for this command");
                require(
                        offset + Integer.BYTES <= Math.min(end, command.at + immediateOffset),
                        "a command has no room for its immediate length");
                kind = Kind.IMMEDIATE;
                length = Integer.toUnsignedLong(bytes.getInt(offset));
                offset = command.at + immediateOffset;
                require(offset + length <= end, "a command is shorter than its immediate data");
            }
            default -> throw new MalformedException("a command has the unknown descriptor format " + format);
        }
    }

    private void parseIndirect(ByteBuffer bytes, int listed, int end) throws MalformedException {
        require(
                offset + INDIRECT_ENTRIES + listed * MemoryDescriptor.SIZE <= end,
                "a command is too short for its descriptors");
        long tableBytes = MemoryDescriptor.length(bytes, offset);
        require(tableBytes % MemoryDescriptor.SIZE == 0, "a descriptor table has a partial entry");
        require(
                tableBytes <= MAX_DESCRIPTORS * MemoryDescriptor.SIZE,
                "a descriptor table has more than " + MAX_DESCRIPTORS + " entries");
        descriptors = (int) tableBytes / MemoryDescriptor.SIZE;
        require(listed <= descriptors, "a command lists more descriptors than its table has");
        length = Integer.toUnsignedLong(bytes.getInt(offset + INDIRECT_LENGTH));
        kind = Kind.REMOTE_TABLE;
        if (listed == descriptors) {
            tableArrived(bytes, offset + INDIRECT_ENTRIES);
        }
    }

    /** Switches to a complete table at {@code tableOffset}. */
    public void tableArrived(ByteBuffer bytes, int tableOffset) throws MalformedException {
        long sum = 0;
        for (int i = 0; i < descriptors; i++) {
            sum += MemoryDescriptor.length(bytes, tableOffset + i * MemoryDescriptor.SIZE);
        }
        require(sum == length, "a command's descriptors do not add up to its length");
        kind = Kind.LISTED;
        offset = tableOffset;
    }

    private static void require(boolean holds, String otherwise) throws MalformedException {
        if (!holds) {
            throw new MalformedException(otherwise);
        }
    }

    public Kind kind() {
        return kind;
    }

    public boolean isOut() {
        return out;
    }

    public long length() {
        return length;
    }

    public int offset() {
        return offset;
    }

    public int descriptors() {
        return descriptors;
    }
}
