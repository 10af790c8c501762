package io.blocklane.internal.verbs;

import java.io.IOException;
import java.net.InetSocketAddress;

/** A failure of the RDMA stack or of a connection. The message gives the cause and, where there is one, the fix. */
public class RdmaException extends IOException {
    public RdmaException(String message) {
        super(message);
    }

    /** The machine or the address has no RDMA at all, as opposed to RDMA that is present but has failed. */
    public static final class Unavailable extends RdmaException {
        public Unavailable(String message) {
            super(message);
        }
    }

    /** Another listener has the port. */
    public static final class InUse extends RdmaException {
        public InUse(InetSocketAddress address) {
            super("RDMA port " + Addresses.format(address)
                    + " is in use: stop the program that holds it, or choose another port");
        }
    }

    /** The peer's application rejected the connection. */
    public static final class Rejected extends RdmaException {
        private final byte[] privateData;

        public Rejected(byte[] privateData) {
            super("the peer rejected the connection");
            this.privateData = privateData.clone();
        }

        public byte[] privateData() {
            return privateData.clone();
        }
    }
}
