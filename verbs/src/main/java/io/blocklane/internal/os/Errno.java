package io.blocklane.internal.os;

/** The errno values that callers handle specially. */
public final class Errno {
    @C("EPERM")
    public static final int EPERM = 1;

    @C("EINVAL")
    public static final int EINVAL = 22;

    @C("EINTR")
    public static final int EINTR = 4;

    @C("ENXIO")
    public static final int ENXIO = 6;

    @C("EAGAIN")
    public static final int EAGAIN = 11;

    @C("ENOMEM")
    public static final int ENOMEM = 12;

    @C("EACCES")
    public static final int EACCES = 13;

    @C("ENODEV")
    public static final int ENODEV = 19;

    @C("ENOSPC")
    public static final int ENOSPC = 28;

    @C("EADDRINUSE")
    public static final int EADDRINUSE = 98;

    @C("EADDRNOTAVAIL")
    public static final int EADDRNOTAVAIL = 99;

    @C("EDQUOT")
    public static final int EDQUOT = 122;

    private Errno() {}

    public static String describe(int errno) {
        return Libc.CALLS.strerror(Math.abs(errno));
    }

    public static boolean isDiskFull(int errno) {
        return errno == ENOSPC || errno == EDQUOT;
    }
}
