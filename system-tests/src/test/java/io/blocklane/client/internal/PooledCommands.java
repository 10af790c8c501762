package io.blocklane.client.internal;

import io.blocklane.internal.proto.scsi.Cdb;

/** Lets a test expose more memory at once than the client's bounce buffer holds. */
public final class PooledCommands {
    private PooledCommands() {}

    public static Command of(Cdb cdb, Direction direction, byte[] data) {
        MemoryPool.Memory memory = new MemoryPool().take(data.length);
        Command command =
                new Command(cdb, direction, memory.bytes.slice(0, data.length).put(0, data), 0, data.length);
        command.pooled = memory;
        return command;
    }
}
