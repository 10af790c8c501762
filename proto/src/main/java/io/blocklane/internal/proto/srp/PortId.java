package io.blocklane.internal.proto.srp;

import io.blocklane.internal.proto.LaneAlias;
import io.blocklane.internal.proto.Sha256;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A 16-byte SRP port identifier. For a target, Linux calls the halves {@code id_ext} and {@code ioc_guid}. */
public record PortId(long extension, long guid) {
    private static final Pattern HEX = Pattern.compile("(?i)(?:0x)?([0-9a-f]{16})([0-9a-f]{16})");
    private static final long IPV4_MAPPED = 0xFFFF_0000_0000L;

    /**
     * The port id for a name: the first 16 bytes of the name's SHA-256. SRP has no names of its own, and this mapping
     * lets one URI serve every transport.
     */
    public static PortId ofName(String name) {
        return read(ByteBuffer.wrap(Sha256.of(name.toLowerCase(Locale.ROOT))), 0);
    }

    /** The port id of a target or a lane alias. An alias has its target's GUID and its own extension. */
    public static PortId ofTarget(String name) {
        String folded = name.toLowerCase(Locale.ROOT);
        return new PortId(
                ofName(folded).extension,
                ofName(LaneAlias.parse(folded).map(LaneAlias::target).orElse(folded)).guid);
    }

    /** Takes 32 hex digits, with or without {@code 0x} and colons. */
    public static Optional<PortId> parse(String text) {
        Matcher halves = HEX.matcher(text.replace(":", ""));
        return halves.matches()
                ? Optional.of(new PortId(
                        HexFormat.fromHexDigitsToLong(halves.group(1)), HexFormat.fromHexDigitsToLong(halves.group(2))))
                : Optional.empty();
    }

    /**
     * Whether the GUID is zero and so identifies no machine. Linux takes the GUID from the low half of its port's GID,
     * which on iWARP is zero on every machine.
     */
    public boolean isAnonymous() {
        return guid == 0;
    }

    /**
     * Returns this id or, if it is anonymous, an id whose GUID is derived from the address. For IPv4, that is the GUID
     * that a RoCE GID would give.
     */
    public PortId comingFrom(InetAddress address) {
        if (!isAnonymous()) {
            return this;
        }
        return new PortId(
                extension,
                address instanceof Inet4Address
                        ? IPV4_MAPPED
                                | Integer.toUnsignedLong(
                                        ByteBuffer.wrap(address.getAddress()).getInt())
                        : ofName(HexFormat.of().formatHex(address.getAddress())).guid);
    }

    static PortId read(ByteBuffer bytes, int at) {
        return new PortId(bytes.getLong(at), bytes.getLong(at + Long.BYTES));
    }

    void write(ByteBuffer bytes, int at) {
        bytes.putLong(at, extension).putLong(at + Long.BYTES, guid);
    }

    @Override
    public String toString() {
        return HexFormat.of().toHexDigits(extension) + HexFormat.of().toHexDigits(guid);
    }
}
