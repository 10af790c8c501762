package io.blocklane.internal.server.catalog;

import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.proto.srp.PortId;
import java.net.InetAddress;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Who is logging in, as far as the transport can tell. */
public sealed interface Initiator {
    InetAddress address();

    /** The initiator's IQN, NQN or SRP port id, as the initiator gave it. */
    String name();

    /** The part of the initiator's name that all ports of one machine share. */
    String machine();

    /** The initiator port's name in SCSI's sense. With the target port, it identifies a nexus. */
    String portName();

    /** Describes the initiator in text that is safe for one line of a log. */
    String describe();

    boolean isNamedBy(Host host);

    /** Whether the initiator has authenticated with the secret that the host's record has for its protocol. */
    boolean hasAuthenticatedAs(Host host);

    /** @param portId 32 hex digits */
    record Srp(String portId, InetAddress address) implements Initiator {
        @Override
        public String name() {
            return portId;
        }

        @Override
        public String machine() {
            return HexFormat.of().toHexDigits(PortId.parse(portId).orElseThrow().guid());
        }

        @Override
        public String portName() {
            return portId;
        }

        @Override
        public String describe() {
            return "SRP port " + portId + " at " + address.getHostAddress();
        }

        @Override
        public boolean isNamedBy(Host host) {
            return host.hasSrpPort(portId);
        }

        @Override
        public boolean hasAuthenticatedAs(Host host) {
            return false;
        }
    }

    /** @param name in lower case */
    record Iscsi(
            String name,
            long isid,
            InetAddress address,
            @Nullable ChapCredentials proven) implements Initiator {
        @Override
        public String machine() {
            return name;
        }

        @Override
        public String portName() {
            return String.format("%s,i,0x%012x", name, isid);
        }

        @Override
        public String describe() {
            return Names.quote(name) + " at " + address.getHostAddress();
        }

        @Override
        public boolean isNamedBy(Host host) {
            return host.iqns().contains(name);
        }

        @Override
        public boolean hasAuthenticatedAs(Host host) {
            return proven != null && proven.equals(host.chap());
        }

        public Iscsi having(ChapCredentials credentials) {
            return new Iscsi(name, isid, address, credentials);
        }
    }

    /**
     * @param name the host's NQN, in lower case
     * @param hostId 32 hex digits
     */
    record Nvme(
            String name,
            String hostId,
            InetAddress address,
            @Nullable DhchapKeys proven) implements Initiator {
        @Override
        public String machine() {
            return name;
        }

        @Override
        public String portName() {
            return name + "," + hostId;
        }

        @Override
        public String describe() {
            return Names.quote(name) + " at " + address.getHostAddress();
        }

        @Override
        public boolean isNamedBy(Host host) {
            return host.allNqns().anyMatch(name::equals);
        }

        @Override
        public boolean hasAuthenticatedAs(Host host) {
            return proven != null && proven.equals(host.dhchap());
        }

        public Nvme having(@Nullable DhchapKeys keys) {
            return new Nvme(name, hostId, address, keys);
        }

        public Nvme at(InetAddress other) {
            return new Nvme(name, hostId, other, proven);
        }
    }
}
