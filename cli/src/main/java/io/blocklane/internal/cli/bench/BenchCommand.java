package io.blocklane.internal.cli.bench;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.cli.SizeConverter;
import java.io.IOException;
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

    @Override
    public Integer call() throws IOException {
        Workload workload = new Workload(mode, blockSize, depth, Workload.parseTime(runtime));
        MountOptions options = initiatorName == null
                ? MountOptions.defaults()
                : MountOptions.defaults().withInitiatorName(initiatorName);
        try (Mount mount = Mount.open(uri, options)) {
            Report report = new LoadRun(mount, workload).run();
            command.commandLine().getOut().println(format == Format.JSON ? report.json(uri) : report.text());
        }
        return 0;
    }
}
