package io.blocklane.internal.cli.common;

import io.blocklane.client.MountOptions;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.server.catalog.Host;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options of the commands that mount a volume. */
public final class InitiatorOptions {
    @Option(
            names = "--initiator-name",
            paramLabel = "NAME",
            description = "Who to log in as: an IQN, or an NQN for NVMe.")
    @Nullable
    String initiatorName;

    @Option(names = "--chap-file", paramLabel = "FILE", description = "CHAP credentials, as for `host create`.")
    @Nullable
    Path chapFile;

    @Option(names = "--dhchap-file", paramLabel = "FILE", description = "NVMe's keys, as for `host create`.")
    @Nullable
    Path dhchapFile;

    @Option(names = "--digests", description = "Insist on CRC32C digests over TCP.")
    boolean digests;

    @Option(
            names = "--deadline",
            paramLabel = "TIME",
            description = "How long a request may wait for a target that is away.")
    @Nullable
    String deadline;

    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    public MountOptions mountOptions(Duration defaultDeadline) throws IOException {
        MountOptions options = MountOptions.defaults()
                .withDigests(digests)
                .withDeadline(deadline == null ? defaultDeadline : Times.parse(deadline));
        if (initiatorName != null) {
            options = options.withInitiatorName(Host.iqnIn(initiatorName));
        }
        if (dhchapFile != null) {
            DhchapKeys keys = DhchapFile.read(dhchapFile);
            options = keys.mutualSecret() == null
                    ? options.withDhchap(keys.secret())
                    : options.withMutualDhchap(keys.secret(), keys.mutualSecret());
        }
        if (chapFile == null) {
            return options;
        }
        ChapCredentials chap = ChapFile.read(
                chapFile, warning -> command.commandLine().getErr().println("Warning: " + warning));
        return chap.mutualUser() == null || chap.mutualSecret() == null
                ? options.withChap(chap.user(), chap.secret())
                : options.withMutualChap(chap.user(), chap.secret(), chap.mutualUser(), chap.mutualSecret());
    }
}
