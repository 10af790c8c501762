package io.blocklane.internal.cli.bench;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.cli.ChapFile;
import io.blocklane.internal.cli.SizeConverter;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code blocklane bench}. */
@Command(
        name = "bench",
        description = "Load-test a volume. Writing patterns destroy its data.",
        showDefaultValues = true)
public final class BenchCommand implements Callable<Integer> {
    enum Format {
        NORMAL,
        JSON
    }

    @Spec
    CommandSpec command;

    @Parameters(paramLabel = "URI", description = "As `export show` prints it.")
    String uri;

    @Option(
            names = {"--rw", "--readwrite"},
            description = "read, write, rw, randread, randwrite or randrw.",
            defaultValue = "randread")
    Workload.Mode mode;

    @Option(
            names = {"--bs", "--blocksize"},
            paramLabel = "SIZE",
            converter = SizeConverter.class,
            defaultValue = "4k",
            description = "The size of each request.")
    long blockSize;

    @Option(names = "--iodepth", paramLabel = "N", defaultValue = "32", description = "Requests in flight.")
    int depth;

    @Option(
            names = "--runtime",
            paramLabel = "TIME",
            defaultValue = "10",
            description = "In seconds, or with ms, s, m or h.")
    String runtime;

    @Option(names = "--output-format", paramLabel = "normal|json", defaultValue = "normal")
    Format format;

    @Option(names = "--initiator-name", paramLabel = "IQN", description = "Who to log in as.")
    @Nullable
    String initiatorName;

    @Option(names = "--chap-file", paramLabel = "FILE", description = "CHAP credentials, as for `host create`.")
    @Nullable
    Path chapFile;

    @Override
    public Integer call() throws IOException {
        Workload workload = new Workload(mode, blockSize, depth, Workload.parseTime(runtime));
        try (Mount mount = Mount.open(uri, mountOptions())) {
            Report report = new LoadRun(mount, workload).run();
            command.commandLine().getOut().println(format == Format.JSON ? report.json(uri) : report.text());
        }
        return 0;
    }

    private MountOptions mountOptions() throws IOException {
        MountOptions options = initiatorName == null
                ? MountOptions.defaults()
                : MountOptions.defaults().withInitiatorName(initiatorName);
        if (chapFile == null) {
            return options;
        }
        ChapCredentials chap = ChapFile.read(chapFile);
        return chap.mutualUser() == null || chap.mutualSecret() == null
                ? options.withChap(chap.user(), chap.secret())
                : options.withMutualChap(chap.user(), chap.secret(), chap.mutualUser(), chap.mutualSecret());
    }
}
