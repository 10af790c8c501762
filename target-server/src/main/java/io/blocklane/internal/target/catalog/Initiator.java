package io.blocklane.internal.target.catalog;

import java.net.InetAddress;

/** Who is logging in, as far as the transport can tell. */
public sealed interface Initiator {
    InetAddress address();

    /** The initiator port's name in SCSI's sense. With the target port, it identifies a nexus. */
    String portName();

    /** For logs: safe on one line. */
    String describe();

    /** @param portId 32 hex digits */
    record Srp(String portId, InetAddress address) implements Initiator {
        @Override
        public String portName() {
            return portId;
        }

        @Override
        public String describe() {
            return "SRP port " + portId + " at " + address.getHostAddress();
        }
    }
}
