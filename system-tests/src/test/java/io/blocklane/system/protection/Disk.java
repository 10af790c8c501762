package io.blocklane.system.protection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.AdminCredentials;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.BackupApi;
import io.blocklane.system.Cli;
import io.blocklane.system.Http;
import io.blocklane.system.Noise;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** A volume with a copy of its content, and the calls of the API that the tests of backups share. */
final class Disk {
    static final int BLOCK = 4096;
    static final int MIB = 1 << 20;

    final String name;
    final byte[] content;
    private final Cli cli;
    private final SplittableRandom random = new SplittableRandom(1);

    Disk(Cli cli, String name, int size) {
        this.cli = cli;
        this.name = name;
        content = new byte[size];
        cli.serve(name, "--size " + size);
    }

    void write(int offset, int length) throws IOException {
        byte[] data = Noise.bytes(random.nextLong(), length);
        System.arraycopy(data, 0, content, offset, length);
        try (Mount mount = Mount.open(cli.export(name).paths(), MountOptions.defaults())) {
            mount.write(offset, ByteBuffer.wrap(data));
        }
    }

    void writeSomewhere(int length) throws IOException {
        write(BLOCK * random.nextInt((content.length - length) / BLOCK + 1), length);
    }

    static int checksumOf(Cli cli, String volume) throws IOException {
        try (InputStream image = new AdminClient(AdminCredentials.read(cli.dataDirectory()), null)
                .download("/volumes/" + volume + "/image")) {
            return Arrays.hashCode(image.readAllBytes());
        }
    }

    int checksum() {
        return Arrays.hashCode(content);
    }

    /** @param line as for {@link Http#send} */
    static <T> T call(Cli cli, String line, Class<T> type) throws IOException {
        HttpResponse<String> response = Http.of(cli.dataDirectory()).send(line);
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return Api.JSON.readValue(response.body(), type);
    }

    /** Starts a job, and returns it once it has ended. */
    static BackupApi.JobView runJob(Cli cli, String line) throws IOException {
        String id = call(cli, line, BackupApi.JobView.class).id();
        return await().atMost(Duration.ofMinutes(3))
                .pollInterval(Duration.ofMillis(20))
                .until(
                        () -> call(cli, "GET /v1/backup-jobs/" + id, BackupApi.JobView.class),
                        job -> job.state() != BackupApi.JobState.RUNNING);
    }

    /** Restores a backup into a volume of its own, and returns the checksum of that. */
    int restore(String repository, String snapshot) throws IOException {
        assertThat(runJob(
                                cli,
                                "POST /v1/restores {'volume': 'restored', 'from': '%s@%s', 'repository': %s}"
                                        .formatted(name, snapshot, repository))
                        .error())
                .isNull();
        int checksum = checksumOf(cli, "restored");
        cli.run("volume delete restored --force");
        return checksum;
    }

    List<String> snapshots() {
        return Stream.of(cli.json("snapshot list " + name, Api.SnapshotView[].class))
                .map(snapshot -> snapshot.name().split("@", 2)[1])
                .toList();
    }
}
