package io.blocklane.internal.proto.scsi;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The types of persistent reservation, with their codes in the TYPE field (SPC-4). */
public enum ReservationType {
    @JsonProperty("WRITE_EXCLUSIVE")
    WRITE_EXCLUSIVE(1, false, Sharing.NONE),
    @JsonProperty("EXCLUSIVE_ACCESS")
    EXCLUSIVE_ACCESS(3, true, Sharing.NONE),
    @JsonProperty("WRITE_EXCLUSIVE_REGISTRANTS_ONLY")
    WRITE_EXCLUSIVE_REGISTRANTS_ONLY(5, false, Sharing.ACCESS),
    @JsonProperty("EXCLUSIVE_ACCESS_REGISTRANTS_ONLY")
    EXCLUSIVE_ACCESS_REGISTRANTS_ONLY(6, true, Sharing.ACCESS),
    @JsonProperty("WRITE_EXCLUSIVE_ALL_REGISTRANTS")
    WRITE_EXCLUSIVE_ALL_REGISTRANTS(7, false, Sharing.HOLDING),
    @JsonProperty("EXCLUSIVE_ACCESS_ALL_REGISTRANTS")
    EXCLUSIVE_ACCESS_ALL_REGISTRANTS(8, true, Sharing.HOLDING);

    private enum Sharing {
        NONE,
        ACCESS,
        HOLDING
    }

    public final int code;
    public final boolean excludesReaders;
    private final Sharing sharing;

    ReservationType(int code, boolean excludesReaders, Sharing sharing) {
        this.code = code;
        this.excludesReaders = excludesReaders;
        this.sharing = sharing;
    }

    public static @Nullable ReservationType of(int code) {
        return Stream.of(values()).filter(type -> type.code == code).findAny().orElse(null);
    }

    public boolean admitsRegistrants() {
        return sharing != Sharing.NONE;
    }

    public boolean isHeldByAllRegistrants() {
        return sharing == Sharing.HOLDING;
    }
}
