package io.blocklane.client.internal.session;

import io.blocklane.internal.proto.scsi.Lun;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A volume's address, in libiscsi's format: {@code SCHEME://HOST[:PORT]/TARGET/LUN}. In NVMe, the target is a
 * subsystem's NQN and the LUN is a namespace id.
 */
public record TargetUri(Transport transport, String host, int port, String target, int lun) {
    private static final Pattern FORM =
            Pattern.compile("([\\w+]+)://(?:\\[([^]]+)]|([^/:@\\[]+))(?::(\\d{1,5}))?/([!-.0-~]{1,223})/(\\d{1,9})");

    public enum Transport {
        SRP(5555),
        ISER(3260),
        ISCSI(3260),
        NVME_TCP(4420),
        NVME_RDMA(4420);

        private final int defaultPort;

        Transport(int defaultPort) {
            this.defaultPort = defaultPort;
        }

        String scheme() {
            return name().toLowerCase(Locale.ROOT).replace('_', '+');
        }

        public boolean isNvme() {
            return this == NVME_TCP || this == NVME_RDMA;
        }
    }

    public static TargetUri parse(String text) {
        if (text.contains("@")) {
            throw new IllegalArgumentException("a URI takes no user name or secret");
        }
        Matcher uri = FORM.matcher(text.strip());
        if (!uri.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not of the form SCHEME://HOST[:PORT]/"
                    + (text.contains("nvme+") ? "NQN/NSID" : "TARGET/LUN") + ": see `blocklane export show`");
        }
        Transport transport = Stream.of(Transport.values())
                .filter(known -> known.scheme().equalsIgnoreCase(uri.group(1)))
                .findAny()
                .orElseThrow(() -> new IllegalArgumentException("the scheme of '" + text + "' is not one of "
                        + Stream.of(Transport.values()).map(Transport::scheme).toList()));
        int port = uri.group(4) == null ? transport.defaultPort : Integer.parseInt(uri.group(4));
        int lun = Integer.parseInt(uri.group(6));
        if (port > Character.MAX_VALUE || (!transport.isNvme() && lun > Lun.MAX)) {
            throw new IllegalArgumentException("the port or the LUN of '" + text + "' is out of range");
        }
        if (transport.isNvme() && lun == 0) {
            throw new IllegalArgumentException(
                    "'" + text + "' ends in 0, and namespace ids start at 1: a volume's id is its LUN plus one");
        }
        return new TargetUri(transport, uri.group(2) == null ? uri.group(3) : uri.group(2), port, uri.group(5), lun);
    }

    /** Parses {@code SCHEME://HOST[:PORT]} into a URI whose target name is empty. */
    public static TargetUri parsePortal(String text) {
        if (!text.strip().matches("[\\w+]+://[^/]+/?")) {
            throw new IllegalArgumentException("a portal is of the form iscsi://HOST[:PORT]");
        }
        return parse(text.strip().replaceAll("/$", "") + "/any/1").at("", 0);
    }

    public TargetUri at(String otherTarget, int otherLun) {
        return new TargetUri(transport, host, port, otherTarget, otherLun);
    }

    public boolean isRdma() {
        return transport != Transport.ISCSI && transport != Transport.NVME_TCP;
    }

    @Override
    public String toString() {
        return transport.scheme() + "://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + port + "/" + target
                + "/" + lun;
    }

    public InetSocketAddress resolve() throws UnknownHostException {
        return new InetSocketAddress(InetAddress.getByName(host), port);
    }
}
