package io.blocklane.internal.cli;

import io.blocklane.internal.api.Api;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code volume set} that take effect without any copying. */
final class VolumeSettingOptions {
    @Option(
            names = "--write-back",
            description =
                    "Acknowledge writes before they are on disk. If the server loses power, what was not flushed may be lost.")
    boolean writeBack;

    @Option(names = "--durable", description = "Acknowledge writes only once they are on disk.")
    boolean durable;

    @Option(names = "--label", paramLabel = "KEY=VALUE", description = "Add or change a label; repeatable.")
    @Nullable
    List<String> labels;

    @Option(names = "--unlabel", paramLabel = "KEY", description = "Take a label away; repeatable.")
    @Nullable
    List<String> removed;

    /** Returns null if none of the options was given. */
    Api.@Nullable NewSettings request() {
        if (writeBack && durable) {
            throw new IllegalArgumentException("give --write-back or --durable, not both");
        }
        boolean setsMode = writeBack || durable;
        return setsMode || labels != null || removed != null
                ? new Api.NewSettings(setsMode ? writeBack : null, LabelText.parse(labels), removed)
                : null;
    }
}
