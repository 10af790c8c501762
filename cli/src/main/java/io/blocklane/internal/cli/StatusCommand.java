package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.config.Sizes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "status",
        description =
                "Show the server's health, its connections with their rates over the next second, and the logins that it refused. The exit status is 1 unless it is healthy.")
final class StatusCommand implements Callable<Integer> {
    @Mixin
    ServerLocation server;

    @Mixin
    Output output;

    @Mixin
    Scope scope;

    @Override
    public Integer call() throws IOException {
        AdminClient client = server.connect();
        Api.StatusView status = client.get(scope.of("/status", client), Api.StatusView.class);
        output.print(
                status,
                String.join("\n\n", summary(status), connections(status.connections()), refusals(status.refusals())));
        return status.health().state() == Api.HealthState.OK ? 0 : ExitStatus.FAILED;
    }

    private static String summary(Api.StatusView status) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of(
                "Server",
                "Blocklane " + status.version() + ", process " + status.pid() + ", since " + status.started()));
        rows.add(List.of(
                "Health",
                status.health().state() == Api.HealthState.OK
                        ? "ok"
                        : status.health().state().name()));
        status.health().problems().forEach(problem -> rows.add(List.of("", problem.message())));
        if (status.failure() != null) {
            rows.add(List.of("Cause", status.failure()));
        }
        status.warnings().forEach(warning -> rows.add(List.of("WARNING", warning)));
        rows.add(List.of("Portals", String.join(" ", status.portals())));
        status.notices().forEach(notice -> rows.add(List.of("RDMA is off", notice)));
        rows.add(List.of(
                "Space",
                Sizes.format(status.space().used()) + " used, "
                        + Sizes.format(status.space().available()) + " available"));
        if (status.dataPath() != null) {
            rows.add(List.of("Data path", status.dataPath()));
        }
        rows.add(List.of("Reads", describe(status.rates().read())));
        rows.add(List.of("Writes", describe(status.rates().write())));
        return Output.columns(rows);
    }

    private static String describe(Api.Rate rate) {
        return rate.iops() == 0
                ? "none"
                : brief(rate) + ", mean " + rate.meanMicros() + " us, p99 " + rate.p99Micros() + " us";
    }

    private static String brief(Api.Rate rate) {
        return rate.iops() == 0 ? "-" : rate.iops() + " IOPS, " + Sizes.format(rate.bandwidth()) + "/s";
    }

    private static String connections(List<Api.ConnectionView> connections) {
        return connections.isEmpty()
                ? "No host is connected."
                : Output.table(
                        connections,
                        List.of(
                                "HOST",
                                "INITIATOR",
                                "ADDRESS",
                                "TRANSPORT",
                                "LANE",
                                "VOLUMES",
                                "READS",
                                "WRITES",
                                "ERRORS"),
                        connection -> List.of(
                                Objects.requireNonNullElse(connection.host(), "-"),
                                connection.initiator(),
                                connection.address(),
                                connection.transport() + (connection.node() == null ? "" : " to " + connection.node()),
                                connection.lane(),
                                String.join(",", connection.volumes()),
                                brief(connection.rates().read()),
                                brief(connection.rates().write()),
                                Long.toString(connection.errors())));
    }

    private static String refusals(List<Api.RefusalView> refusals) {
        return refusals.isEmpty()
                ? "No login has been refused."
                : Output.table(
                        refusals,
                        List.of("LAST REFUSED", "TIMES", "WHO", "WHY"),
                        refusal -> List.of(
                                refusal.last(), Long.toString(refusal.count()), refusal.who(), refusal.reason()));
    }
}
