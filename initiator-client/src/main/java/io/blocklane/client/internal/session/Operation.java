package io.blocklane.client.internal.session;

/** What a {@link Command} asks of a volume. */
public enum Operation {
    READ(Repeat.ALWAYS),
    WRITE(Repeat.AFTER_FENCE),
    DISCARD(Repeat.AFTER_FENCE),
    FLUSH(Repeat.ALWAYS),
    /** The data is the expected content, followed by the replacement. */
    COMPARE_AND_WRITE(Repeat.NEVER),
    /** Succeeds if this path serves the volume now. */
    PROBE(Repeat.ALWAYS),
    READ_SIZE(Repeat.ALWAYS),
    /** Asks a Blocklane cluster where the volume's replicas are. */
    READ_PORTALS(Repeat.ALWAYS),
    /** Asks which ranges, from the offset on, are holes. */
    READ_EXTENTS(Repeat.ALWAYS),
    READ_KEYS(Repeat.ALWAYS),
    READ_RESERVATION(Repeat.ALWAYS),
    CHANGE_RESERVATION(Repeat.NEVER);

    /** Whether a command may be sent again if its path died before the answer came. */
    public enum Repeat {
        /** Resending is always safe, because the command changes no data. */
        ALWAYS,
        /** The command may be resent once its first copy is fenced, since that copy could overwrite a later write. */
        AFTER_FENCE,
        /** A second copy could give another result than the first, so the caller is told that the outcome is unknown. */
        NEVER
    }

    private final Repeat repeat;

    Operation(Repeat repeat) {
        this.repeat = repeat;
    }

    public Repeat repeat() {
        return repeat;
    }
}
