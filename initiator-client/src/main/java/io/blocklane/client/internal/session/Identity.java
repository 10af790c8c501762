package io.blocklane.client.internal.session;

import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.proto.srp.PortId;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The name and the credentials with which the initiator logs in. */
public record Identity(
        String name,
        @Nullable ChapCredentials chap,
        @Nullable DhchapKeys dhchap) {
    private static final Pattern NAME = Pattern.compile("(?i)(iqn|eui|naa)\\.[a-z0-9._:-]{1,219}");
    private static final int MAX_HOST_LENGTH = 128;

    public static String checkName(String name) {
        // Other makers' targets tell upper from lower case in an NQN.
        if (Nqn.isValid(name)) {
            return name;
        }
        if (!NAME.matcher(name).matches() && PortId.parse(name).isEmpty()) {
            throw new IllegalArgumentException("'" + name
                    + "' is not an initiator name: write it like iqn.2026-12.com.example:host1, or as an NQN");
        }
        return name.toLowerCase(Locale.ROOT);
    }

    public static String defaultName() {
        String host;
        try {
            host = Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
        } catch (IOException e) {
            host = "localhost";
        }
        String plain = host.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9.-]", "-");
        return "iqn.2026-12.io.blocklane.client:" + plain.substring(0, Math.min(plain.length(), MAX_HOST_LENGTH));
    }

    public boolean isNqn() {
        return Nqn.isValid(name);
    }

    /** The host's name in NVMe. Blocklane recognizes the NQN that derives from a host's IQN. */
    public String nqn() {
        return isNqn() ? name : Nqn.ofIscsiName(name);
    }

    /** Returns the NVMe host identifier of one of the host's paths, as 32 hex digits. */
    public String nvmeHostId(long portNumber) {
        return srpPort(portNumber).toString();
    }

    /**
     * Refuses a transport on which the name cannot be used, or on which a target could not prove itself as demanded.
     */
    public void requireUsableOver(TargetUri.Transport transport) {
        if (isBarePortId() && transport != TargetUri.Transport.SRP) {
            throw new IllegalArgumentException(
                    (transport.isNvme() ? "NVMe needs an IQN or an NQN" : "iSCSI needs an IQN")
                            + " as the initiator name, not an SRP port id");
        }
        if (isNqn() && !transport.isNvme()) {
            throw new IllegalArgumentException("SCSI needs an IQN as the initiator name, not an NQN");
        }
        boolean mutualChap = chap != null && chap.mutualSecret() != null;
        boolean mutualDhchap = dhchap != null && dhchap.mutualSecret() != null;
        if (mutualChap != mutualDhchap && mutualChap == transport.isNvme()) {
            throw new IllegalArgumentException(
                    transport.isNvme()
                            ? "NVMe has no CHAP, so the target cannot prove itself: give mutual DH-HMAC-CHAP keys"
                            : "SCSI has no DH-HMAC-CHAP, so the target cannot prove itself: give mutual CHAP secrets");
        }
    }

    public boolean isBarePortId() {
        return PortId.parse(name).isPresent();
    }

    /**
     * Returns the SRP initiator port id. Its GUID derives from the name, and identifies the host to Blocklane. The
     * extension distinguishes the host's paths.
     */
    public PortId srpPort(long extension) {
        return PortId.parse(name)
                .orElseGet(() -> new PortId(extension, PortId.ofName(name).guid()));
    }
}
