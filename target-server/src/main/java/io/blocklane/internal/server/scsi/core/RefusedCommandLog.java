package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.SenseData;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs the commands of one connection that the target turns down, since a host's firmware often says nothing of them.
 * Hosts also probe for features in this way, so a line is no warning, and each kind of refusal gets few.
 */
final class RefusedCommandLog {
    private static final Logger LOG = LoggerFactory.getLogger(RefusedCommandLog.class);
    private static final long REPEAT_NANOS = TimeUnit.MINUTES.toNanos(10);

    /** Their number is bounded by the opcodes times the sense codes that the target has. */
    private record Kind(int opcode, int code, int qualifier) {}

    private final Map<Kind, Long> lastLogged = new HashMap<>();

    /** For every task whose outcome is known. */
    void note(ScsiTask task) {
        SenseData sense = task.sense();
        if (sense == null || (sense.key() != SenseData.ILLEGAL_REQUEST && sense.key() != SenseData.DATA_PROTECT)) {
            return;
        }
        Kind kind = new Kind(task.cdb().opcode(), sense.code(), sense.qualifier());
        Long last = lastLogged.get(kind);
        long now = System.nanoTime();
        if ((last == null || now - last > REPEAT_NANOS)
                && task.nexus().core().commandLog().spend(() -> log(task, sense))) {
            lastLogged.put(kind, now);
        }
    }

    private static void log(ScsiTask task, SenseData sense) {
        LOG.info(
                "Refused a command from {} to LUN {} of {}: {}; its CDB is {}",
                task.nexus().initiator().describe(),
                task.lun,
                task.nexus().destination().name(),
                sense.describe(),
                task.cdb().toString());
    }
}
