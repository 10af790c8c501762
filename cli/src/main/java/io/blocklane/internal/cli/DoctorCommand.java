package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ApiException;
import io.blocklane.internal.cli.doctor.FabricCheck;
import io.blocklane.internal.cli.doctor.Finding;
import io.blocklane.internal.cli.doctor.RdmaChecks;
import io.blocklane.internal.cli.doctor.ServerChecks;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigException;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "doctor",
        description =
                "Check this machine and the configuration, and give the fix for each fault. Without --fabric it changes nothing. The exit status is 1 if it finds one.")
final class DoctorCommand implements Callable<Integer> {
    @Mixin
    ServerLocation location;

    @Mixin
    Output output;

    @Option(
            names = "--fabric",
            description =
                    "Run on a host: check the way to the server of BLOCKLANE_URL, with a short verified load over each transport. It makes a scratch volume there, and deletes it again.")
    boolean fabric;

    @Override
    public Integer call() throws IOException {
        List<Finding> findings = fabric ? examineFabric() : examine();
        List<List<String>> rows = new ArrayList<>();
        for (Finding finding : findings) {
            rows.add(List.of(
                    finding.level() == Finding.Level.OK ? "ok" : finding.level().name(),
                    finding.check(),
                    finding.detail()));
            if (finding.fix() != null) {
                rows.add(List.of("", "", "Fix: " + finding.fix()));
            }
        }
        output.print(findings, Output.columns(rows));
        return findings.stream().anyMatch(finding -> finding.level() == Finding.Level.FAULT) ? ExitStatus.FAILED : 0;
    }

    private List<Finding> examine() throws IOException {
        Config config;
        try {
            config = location.config();
        } catch (ConfigException e) {
            return List.of(new Finding(
                    "Configuration",
                    Finding.Level.FAULT,
                    String.valueOf(e.getMessage()),
                    "correct that, and run this again"));
        }
        Api.StatusView running = statusOf(config);
        return Stream.concat(
                        new ServerChecks(config, running).run().stream(),
                        RdmaChecks.ofThisMachine(config)
                                .run(running == null ? "self" : Long.toString(running.pid()))
                                .stream())
                .toList();
    }

    private List<Finding> examineFabric() throws IOException {
        AdminClient server = location.connect();
        List<Finding> findings = new ArrayList<>(FabricCheck.describe(server.get("/status", Api.StatusView.class)));
        try (ScratchVolume scratch = new ScratchVolume(server)) {
            findings.addAll(FabricCheck.load(scratch.create(), scratch.initiatorName()));
        }
        return findings;
    }

    private static Api.@Nullable StatusView statusOf(Config config) throws IOException {
        try {
            return ServerLocation.connect(config.get(Config.DATA_DIR)).get("/status", Api.StatusView.class);
        } catch (ExitStatus.Failure | ApiException | FileSystemException e) {
            return null;
        }
    }
}
