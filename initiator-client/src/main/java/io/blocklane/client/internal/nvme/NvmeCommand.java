package io.blocklane.client.internal.nvme;

import io.blocklane.client.internal.rdma.Payload;
import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One NVMe command, and the controller's answer to it. */
final class NvmeCommand extends Payload {
    final ByteBuffer entry;
    /** The operation that this command carries out, unless the session sends it for its own purposes. */
    final @Nullable Command origin;

    /** The other command of a fused pair. */
    @Nullable
    NvmeCommand partner;

    boolean answered;
    int status;
    long result;

    /** Over TCP, how many bytes of the data have been sent or received. */
    int transferred;
    /** Over TCP, where the data ends that the controller has asked for, and the tag of that request. */
    int requestedEnd;

    int transferTag;

    NvmeCommand(@Nullable Command origin, ByteBuffer entry, CommandData data) {
        super(data.length() == 0 ? Direction.NONE : Sqe.sendsData(entry) ? Direction.OUT : Direction.IN, data);
        this.origin = origin;
        this.entry = entry;
    }

    int id() {
        return Sqe.COMMAND_ID.getInt(entry);
    }

    boolean isSuccess() {
        return Status.SUCCESS.matches(status);
    }

    void answer(int statusField, long value) {
        answered = true;
        status = statusField;
        result = value;
        setResidual(isSuccess() ? 0 : length);
    }
}
