package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.os.Libc;
import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/** The limit on locked memory, which every registration counts against. */
final class Memlock {
    private static final int CAP_IPC_LOCK = 14;
    private static final String CAPABILITIES = "CapEff:";

    private Memlock() {}

    static void require(long bytes) throws IOException {
        if (Long.compareUnsigned(limit(), bytes) < 0 && !exempt()) {
            throw new RdmaException.Unavailable(explain(bytes));
        }
    }

    static String explain(long bytes) {
        long limit = limit();
        if (limit < 0) {
            return "cannot register " + bytes / 1024 + " KiB for RDMA: the device is out of memory";
        }
        return String.format(
                "RDMA needs to lock %d KiB more memory, but the memlock limit is %d KiB in all: raise it with"
                        + " `ulimit -l unlimited`, or with LimitMEMLOCK=infinity under systemd",
                bytes / 1024, limit / 1024);
    }

    private static long limit() {
        ByteBuffer limit = NativeMemory.struct(Libc.RLIMIT_SIZE);
        Libc.CALLS.getrlimit(Libc.RLIMIT_MEMLOCK, NativeMemory.addressOf(limit));
        return limit.getLong(Libc.RLIMIT_CURRENT);
    }

    private static boolean exempt() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith(CAPABILITIES))
                .anyMatch(line ->
                        new BigInteger(line.substring(CAPABILITIES.length()).strip(), 16).testBit(CAP_IPC_LOCK));
    }
}
