package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.SenseData;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs the commands of one connection that the target refuses, because a host's firmware often does not report them.
 * Hosts also probe for features with commands that are refused, so the lines are not warnings, and each kind of refusal
 * is logged only rarely.
 */
final class RefusedCommandLog {
    private static final Logger LOG = LoggerFactory.getLogger(RefusedCommandLog.class);
    private static final long REPEAT_NANOS = TimeUnit.MINUTES.toNanos(10);

    /** A kind of refusal. The number of kinds is bounded by the opcodes times the target's sense codes. */
    private record Kind(int opcode, int code, int qualifier) {}

    private final Map<Kind, Long> lastLogged = new HashMap<>();

    /** Called for every task once its outcome is known. Logs the task if it was refused. */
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
