package io.blocklane.internal.csi.common;

import io.blocklane.internal.csi.wire.Wire;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The rules for how a volume may be used, which CSI calls a volume capability. */
public final class Usages {
    public static final String EXT4 = "ext4";
    public static final String XFS = "xfs";

    private Usages() {}

    /** Why the driver cannot offer that use. */
    public static Optional<String> objection(Wire.Usage usage) {
        if (usage.getFormCase() == Wire.Usage.FormCase.FORM_NOT_SET || !usage.hasAccess()) {
            return Optional.of("the volume capability is missing, or lacks its type or its access mode");
        }
        if (!List.of("", EXT4, XFS).contains(fileSystem(usage))) {
            return Optional.of("the file system is ext4 or xfs, not " + CsiException.quote(fileSystem(usage)));
        }
        return switch (usage.getAccess().getMode()) {
            case SINGLE_NODE_WRITER, SINGLE_NODE_READER_ONLY, MULTI_NODE_READER_ONLY -> Optional.empty();
            case MULTI_NODE_MULTI_WRITER ->
                usage.hasBlock()
                        ? Optional.empty()
                        : Optional.of(
                                "two nodes that write to one ext4 or XFS would destroy it, so ReadWriteMany needs volumeMode Block");
            case NO_MODE, UNRECOGNIZED ->
                Optional.of("the access mode is not ReadWriteOnce, ReadOnlyMany or ReadWriteMany");
        };
    }

    public static void check(Wire.Usage usage) {
        objection(usage).ifPresent(objection -> {
            throw CsiException.invalid(objection);
        });
    }

    /** Empty if the request leaves it open. */
    public static String fileSystem(Wire.Usage usage) {
        return usage.getFileSystem().getType().strip().toLowerCase(Locale.ROOT);
    }

    public static boolean isReadOnly(Wire.Usage usage) {
        Wire.Usage.Mode mode = usage.getAccess().getMode();
        return mode == Wire.Usage.Mode.SINGLE_NODE_READER_ONLY || mode == Wire.Usage.Mode.MULTI_NODE_READER_ONLY;
    }

    public static boolean isForOneNode(Wire.Usage usage) {
        Wire.Usage.Mode mode = usage.getAccess().getMode();
        return mode == Wire.Usage.Mode.SINGLE_NODE_WRITER || mode == Wire.Usage.Mode.SINGLE_NODE_READER_ONLY;
    }
}
