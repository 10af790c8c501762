package io.blocklane.internal.proto.scsi;

import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The types of persistent reservation. */
public enum ReservationType {
    WRITE_EXCLUSIVE(1, false, Sharing.NONE),
    EXCLUSIVE_ACCESS(3, true, Sharing.NONE),
    WRITE_EXCLUSIVE_REGISTRANTS_ONLY(5, false, Sharing.ACCESS),
    EXCLUSIVE_ACCESS_REGISTRANTS_ONLY(6, true, Sharing.ACCESS),
    WRITE_EXCLUSIVE_ALL_REGISTRANTS(7, false, Sharing.HOLDING),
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
