package io.blocklane.internal.server.scsi.srp;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.srp.PortId;
import io.blocklane.internal.proto.srp.SrpLogin;
import io.blocklane.internal.proto.srp.SrpLogin.Reason;
import io.blocklane.internal.proto.srp.SrpRequest;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.export.Destination;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.LoginRefusedException;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.net.rdma.RdmaService;
import io.blocklane.internal.server.scsi.core.ScsiCore;
import io.blocklane.internal.verbs.Addresses;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers SRP logins. */
public final class SrpTarget implements RdmaService.Protocol {
    private static final Logger LOG = LoggerFactory.getLogger(SrpTarget.class);
    private static final int MIN_IU_LENGTH = 64;
    /** The longest information unit accepted. Linux asks for 8260 bytes: a command with 8 KiB of immediate data. */
    static final int MAX_IU_LENGTH = 8448;

    private final RdmaService service;
    private final ScsiCore core;

    public SrpTarget(RdmaService service, ScsiCore core) {
        this.service = service;
        this.core = core;
    }

    /** The most memory that one channel registers, besides its data pool. */
    public static int maxMessageBytes() {
        return SrpChannel.layout(MAX_IU_LENGTH).messageBytes();
    }

    @Override
    public byte[] busy() {
        return new SrpLogin.Reject(0, Reason.NO_RESOURCES).encode();
    }

    @Override
    public void accept(Endpoint endpoint, byte[] privateData) {
        SrpLogin.Request request;
        try {
            request = SrpLogin.Request.parse(privateData);
        } catch (MalformedException e) {
            reject(
                    endpoint,
                    endpoint.peerAddress().getAddress().getHostAddress(),
                    new SrpLogin.Reject(0, Reason.UNSPECIFIED),
                    e.getMessage());
            return;
        }
        InetAddress peer = endpoint.peerAddress().getAddress();
        Initiator initiator =
                new Initiator.Srp(request.initiator().comingFrom(peer).toString(), peer);
        BiConsumer<Reason, @Nullable String> refuse = (reason, why) ->
                reject(endpoint, initiator.describe(), new SrpLogin.Reject(request.tag(), reason), why);
        Optional<Destination> target = core.exports()
                .targetNames()
                .filter(name -> PortId.ofTarget(name).equals(request.target()))
                .findFirst()
                .flatMap(core.exports()::find);
        if (request.maxIuLength() < MIN_IU_LENGTH || request.maxIuLength() > MAX_IU_LENGTH) {
            refuse.accept(
                    Reason.IU_TOO_LARGE,
                    "it asks for messages of " + request.maxIuLength() + " bytes, outside " + MIN_IU_LENGTH + " to "
                            + MAX_IU_LENGTH);
        } else if ((request.formats() & ~SrpLogin.DIRECT_AND_INDIRECT) != 0) {
            refuse.accept(Reason.DESCRIPTOR_FORMAT, "it requires an unknown descriptor format");
        } else if (target.isEmpty() && !core.exports().knowsEveryTarget()) {
            refuse.accept(Reason.NO_RESOURCES, Exports.CATALOG_STALE_REASON);
        } else if (target.isEmpty()) {
            refuse.accept(
                    Reason.UNKNOWN_TARGET,
                    "no target has the port id " + request.target() + "; see `blocklane export show`");
        } else {
            try {
                core.exports().authorize(initiator, target.get().target());
                login(endpoint, request, initiator, target.get());
            } catch (LoginRefusedException e) {
                refuse.accept(Reason.UNSPECIFIED, e.getMessage());
            } catch (IOException e) {
                refuse.accept(Reason.NO_RESOURCES, e.getMessage());
            }
        }
    }

    private void login(Endpoint endpoint, SrpLogin.Request request, Initiator initiator, Destination target)
            throws IOException {
        int iuLength = (int) request.maxIuLength();
        boolean immediate =
                request.immediateOffset() >= SrpRequest.SIZE + Integer.BYTES && request.immediateOffset() <= iuLength;
        String name = "SRP channel from " + Addresses.format(endpoint.peerAddress()) + " to " + target.name();
        SrpChannel channel = new SrpChannel(
                service, endpoint, name, iuLength, immediate ? request.immediateOffset() : SrpLogin.NO_IMMEDIATE_DATA);
        int others = SrpLogin.Response.NO_OTHER_CHANNELS;
        try {
            channel.registerPool();
            if (core.login(initiator, target, Transport.SRP, channel.commands(), !request.additionalChannel())) {
                others = request.additionalChannel() ? SrpLogin.Response.OTHERS_KEPT : SrpLogin.Response.OTHERS_CLOSED;
            }
        } catch (LoginRefusedException | RdmaException e) {
            core.exports().refusals().refused(initiator.describe(), e.getMessage());
            boolean denied = e instanceof LoginRefusedException && !(e instanceof LoginRefusedException.OverLimit);
            channel.refuse(
                    new SrpLogin.Reject(request.tag(), denied ? Reason.UNSPECIFIED : Reason.NO_RESOURCES).encode());
            return;
        }

        channel.open(new SrpLogin.Response(
                        request.tag(), SrpChannel.CREDITS, iuLength, SrpChannel.MAX_RESPONSE_LENGTH, others, immediate)
                .encode());
        LOG.info(
                "{} opened by port {} in lane {} ({})",
                name,
                initiator.portName(),
                target.lane().name(),
                channel.describeRoute());
    }

    private void reject(Endpoint endpoint, String who, SrpLogin.Reject reject, @Nullable String why) {
        core.exports().refusals().refused(who, why);
        endpoint.reject(reject.encode());
        endpoint.close();
    }
}
