package io.blocklane.client.internal.scsi;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.Session;
import io.blocklane.client.internal.session.VolumeDescription;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A session with one logical unit, over SRP, iSER or iSCSI on TCP. */
public final class ScsiSession implements Session {
    private final ScsiTransport transport;
    private final SyncCommands blocking;
    private final Consumer<ScsiCommand> onAnswer = this::answered;
    private @Nullable ScsiCodec codec;
    private Consumer<Command> completed = command -> {};

    /**
     * The command that the transport last had no room for. The caller offers it again at every poll, so its encoding is
     * kept.
     */
    private @Nullable ScsiCommand refused;

    public ScsiSession(ScsiTransport transport, int lun, Duration timeout) {
        this.transport = transport;
        blocking = new SyncCommands(transport, lun, timeout);
    }

    @Override
    public VolumeDescription describe() throws IOException {
        VolumeDescription description = blocking.describe();
        codec = new ScsiCodec(description.geometry().blockSize());
        return description;
    }

    @Override
    public String portalGroup() {
        return transport.portalGroup();
    }

    @Override
    public boolean trySubmit(Command command) throws IOException {
        ScsiCommand encoded = refused != null && refused.origin == command
                ? refused
                : requireNonNull(codec).encode(command);
        encoded.addressTo(blocking.lun());
        boolean submitted = transport.trySubmit(encoded);
        refused = submitted ? null : encoded;
        return submitted;
    }

    @Override
    public int poll(Consumer<Command> onCompleted) throws IOException {
        completed = onCompleted;
        return transport.poll(onAnswer);
    }

    private void answered(ScsiCommand answer) {
        completed.accept(decode(answer));
    }

    private Command decode(ScsiCommand answer) {
        Command command = requireNonNull(answer.origin);
        command.setOutcome(requireNonNull(codec).decode(command.operation(), answer));
        return command;
    }

    @Override
    public void run(Command command) throws IOException {
        ScsiCommand encoded = requireNonNull(codec).encode(command);
        blocking.execute(encoded);
        decode(encoded);
    }

    @Override
    public void watch(EventWaiter waiter) throws IOException {
        transport.watch(waiter);
    }

    @Override
    public void forgetRetiredMemory() {
        transport.forgetRetiredMemory();
    }

    @Override
    public void resetVolume() throws IOException {
        transport.resetLogicalUnit(blocking.lun(), blocking.timeout());
    }

    @Override
    public void logOut() throws IOException {
        transport.logOut();
    }

    @Override
    public void close() {
        transport.close();
    }
}
