package io.blocklane.internal.proto.scsi;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.proto.Field;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * The sense data that says why a command failed (SPC-4, fixed and descriptor formats).
 *
 * @param information a block address or an offset that the condition defines, or {@link #NONE}
 * @param specific the three sense-key-specific bytes, or {@link #NONE}
 */
public record SenseData(
        @JsonProperty("key") int key,
        @JsonProperty("code") int code,
        @JsonProperty("qualifier") int qualifier,
        @JsonProperty("information") int information,
        @JsonProperty("specific") int specific) {
    public static final int NONE = -1;
    public static final int ILLEGAL_REQUEST = 5;
    public static final int UNIT_ATTENTION = 6;
    public static final int DATA_PROTECT = 7;

    private static final Field RESPONSE_CODE = Field.bits(0, 6, 0);
    private static final Field ADDITIONAL_LENGTH = Field.bytes(7, 1);

    private interface Fixed {
        int CURRENT = 0x70;
        int SIZE = 18;
        Field VALID = Field.bit(0, 7);
        Field KEY = Field.bits(2, 3, 0);
        Field INFORMATION = Field.bytes(3, 4);
        Field CODE = Field.bytes(12, 1);
        Field QUALIFIER = Field.bytes(13, 1);
        Field SPECIFIC = Field.bytes(15, 3);
    }

    private interface Described {
        int CURRENT = 0x72;
        int SIZE = 8;
        Field KEY = Field.bits(1, 3, 0);
        Field CODE = Field.bytes(2, 1);
        Field QUALIFIER = Field.bytes(3, 1);
    }

    private static final int POINTS_AT_CDB_BYTE = 0xC00000;
    private static final List<String> KEY_NAMES = List.of(
            "no sense",
            "recovered error",
            "not ready",
            "medium error",
            "hardware error",
            "illegal request",
            "unit attention",
            "data protect",
            "blank check",
            "vendor specific",
            "copy aborted",
            "aborted command",
            "reserved",
            "volume overflow",
            "miscompare",
            "completed");

    public SenseData pointingAt(Field cdbField) {
        return new SenseData(key, code, qualifier, information, POINTS_AT_CDB_BYTE | cdbField.offset());
    }

    public SenseData withInformation(int value) {
        return new SenseData(key, code, qualifier, value, specific);
    }

    public boolean is(Sense sense) {
        SenseData other = sense.data();
        return key == other.key && code == other.code && qualifier == other.qualifier;
    }

    public ByteBuffer encodeFixed() {
        ByteBuffer data = ByteBuffer.allocate(Fixed.SIZE);
        RESPONSE_CODE.put(data, Fixed.CURRENT);
        ADDITIONAL_LENGTH.putLengthOfRest(data);
        Fixed.KEY.put(data, key);
        Fixed.CODE.put(data, code);
        Fixed.QUALIFIER.put(data, qualifier);
        Fixed.VALID.put(data, information != NONE);
        Fixed.INFORMATION.put(data, information == NONE ? 0 : information);
        Fixed.SPECIFIC.put(data, specific == NONE ? 0 : specific);
        return data;
    }

    /** Encodes the descriptor format without any descriptors, which the conditions of REQUEST SENSE do not need. */
    public ByteBuffer encodeDescriptorFormat() {
        ByteBuffer data = ByteBuffer.allocate(Described.SIZE);
        RESPONSE_CODE.put(data, Described.CURRENT);
        Described.KEY.put(data, key);
        Described.CODE.put(data, code);
        Described.QUALIFIER.put(data, qualifier);
        return data;
    }

    /** Parses the fixed or the descriptor format. Fields beyond the end of a short buffer are read as zero. */
    public static SenseData parse(ByteBuffer received) {
        ByteBuffer data = ByteBuffer.allocate(Fixed.SIZE).put(0, received, 0, Math.min(Fixed.SIZE, received.limit()));
        if (RESPONSE_CODE.get(data) >= Described.CURRENT) {
            return new SenseData(
                    Described.KEY.getInt(data),
                    Described.CODE.getInt(data),
                    Described.QUALIFIER.getInt(data),
                    NONE,
                    NONE);
        }
        int information = Fixed.VALID.isSet(data) ? (int) Fixed.INFORMATION.get(data) : NONE;
        return new SenseData(
                Fixed.KEY.getInt(data), Fixed.CODE.getInt(data), Fixed.QUALIFIER.getInt(data), information, NONE);
    }

    /** For example {@code medium error: unrecovered read error (03/11/00)}. */
    public String describe() {
        String detail = Stream.of(Sense.values())
                .filter(this::is)
                .map(known -> ": " + known.name().toLowerCase(Locale.ROOT).replace('_', ' '))
                .findFirst()
                .orElse("");
        return String.format("%s%s (%02X/%02X/%02X)", KEY_NAMES.get(key), detail, key, code, qualifier);
    }
}
