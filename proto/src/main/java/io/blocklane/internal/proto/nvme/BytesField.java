package io.blocklane.internal.proto.nvme;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.HexFormat;

/** A field of an NVMe structure that holds text or an identifier. */
public record BytesField(int offset, int length) {
    /** Reads text that ends at a zero byte, or is padded with spaces. */
    public String getText(ByteBuffer structure) {
        return new String(get(structure), UTF_8).split("\0", 2)[0].stripTrailing();
    }

    /** Writes an ASCII string, which NVMe pads with spaces. Longer text is cut off. */
    public void putPadded(ByteBuffer structure, String text) {
        structure.put(offset, (text + " ".repeat(length)).getBytes(US_ASCII), 0, length);
    }

    /** Writes text into a zeroed structure, and leaves at least one zero byte after it. */
    public void putTerminated(ByteBuffer structure, String text) {
        byte[] bytes = text.getBytes(UTF_8);
        structure.put(offset, bytes, 0, Math.min(bytes.length, length - 1));
    }

    public String getHex(ByteBuffer structure) {
        return HexFormat.of().formatHex(get(structure));
    }

    public void putHex(ByteBuffer structure, String digits) {
        structure.put(offset, HexFormat.of().parseHex(digits), 0, length);
    }

    public byte[] get(ByteBuffer structure) {
        byte[] bytes = new byte[length];
        structure.get(offset, bytes);
        return bytes;
    }
}
