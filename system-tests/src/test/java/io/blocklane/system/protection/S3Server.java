package io.blocklane.system.protection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.backup.repository.BackupIndex;
import io.blocklane.internal.server.backup.repository.Repository;
import io.blocklane.internal.server.backup.repository.StoredBackup;
import io.blocklane.internal.server.catalog.BackupTarget;
import io.blocklane.internal.server.common.Closeables;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Assumptions;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Object;

/** SeaweedFS on loopback, with one bucket. {@code scripts/test} installs it from conda-forge. */
public final class S3Server implements AutoCloseable {
    public static final String BUCKET = "backups";
    static final String ACCESS_KEY = "tester";
    static final String SECRET = "a-secret-of-the-bucket";
    private static final Path PROGRAM = Shell.PROJECT.resolve("target/seaweedfs/bin/weed");

    final int port;
    final S3Client client;
    private final Path folder;
    private final List<String> command = new ArrayList<>();
    private Process process;

    /** Leaves the test out if the program is missing, as it is on a machine without micromamba. */
    static void assumeInstalled() {
        if (!Files.exists(PROGRAM)) {
            System.out.println(
                    "LEFT OUT: a test that needs SeaweedFS; scripts/test installs it where there is micromamba");
            Assumptions.abort("needs SeaweedFS");
        }
    }

    /** @param options more of SeaweedFS's own */
    public S3Server(Path folder, String... options) throws IOException {
        this.folder = Files.createDirectories(folder);
        Path identities = Files.writeString(folder.resolve("s3.json"), """
                {"identities": [{"name": "tester", "credentials": [{"accessKey": "%s", "secretKey": "%s"}], "actions": ["Admin", "Read", "Write", "List"]}]}
                """.formatted(ACCESS_KEY, SECRET));
        command.addAll(List.of(
                PROGRAM.toString(),
                "server",
                "-s3",
                "-ip=127.0.0.1",
                "-dir=" + folder,
                "-s3.config=" + identities,
                "-s3.port.iceberg=0",
                "-master.telemetry=false",
                "-master.electionTimeout=500ms",
                "-master.volumeSizeLimitMB=1024",
                "-volume.max=40",
                "-filer.localSocket=" + folder.resolve("filer.sock"),
                "-s3.localSocket=" + folder.resolve("s3.sock")));
        command.addAll(List.of(options));
        List<ServerSocket> reserved = new ArrayList<>();
        for (String service : List.of("s3", "master", "volume", "filer")) {
            for (String kind : List.of(".port=", ".port.grpc=")) {
                ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                reserved.add(free);
                command.add("-" + service + kind + free.getLocalPort());
            }
        }
        port = reserved.get(0).getLocalPort();
        Closeables.closeAll(reserved);
        client = S3Client.builder()
                .region(Region.US_EAST_1)
                .endpointOverride(URI.create(endpoint()))
                .forcePathStyle(true)
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .credentialsProvider(StaticCredentialsProvider.create(AwsBasicCredentials.create(ACCESS_KEY, SECRET)))
                .build();
        launch();
        patiently(() -> client.createBucket(request -> request.bucket(BUCKET)));
        awaitWritable();
    }

    public String endpoint() {
        return "http://127.0.0.1:" + port;
    }

    private void launch() throws IOException {
        process = Shell.builder(command)
                .directory(folder.toFile())
                .redirectOutput(
                        ProcessBuilder.Redirect.appendTo(folder.resolve("log").toFile()))
                .start();
    }

    private void patiently(Runnable request) {
        await().atMost(Duration.ofMinutes(2))
                .pollInterval(Duration.ofMillis(200))
                .ignoreExceptions()
                .failFast(() -> !process.isAlive())
                .untilAsserted(request::run);
    }

    private void awaitWritable() {
        patiently(() -> client.putObject(
                request -> request.bucket(BUCKET).key("probe"), RequestBody.fromBytes(Noise.bytes(1, 1 << 20))));
    }

    void start() throws IOException {
        launch();
        awaitWritable();
    }

    void kill() {
        process.destroyForcibly().onExit().join();
    }

    List<String> namesUnder(String prefix) {
        return client.listObjectsV2Paginator(request -> request.bucket(BUCKET).prefix(prefix + "/")).contents().stream()
                .map(S3Object::key)
                .toList();
    }

    /** The variables that a command needs to reach the server at that endpoint, as arguments of env(1). */
    public static List<String> variablesFor(String endpoint) {
        return List.of(
                "AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=" + ACCESS_KEY, "AWS_SECRET_ACCESS_KEY=" + SECRET);
    }

    /** A repository in the bucket, as the API's requests name it, with ' for ". */
    static String repository(String endpoint, String prefix) {
        return "{'url': 's3://%s/%s', 's3': {'endpoint': '%s', 'access_key_id': '%s', 'secret_access_key': '%s'}}"
                .formatted(BUCKET, prefix, endpoint, ACCESS_KEY, SECRET);
    }

    BackupIndex indexOf(String prefix) throws IOException {
        BackupTarget target = BackupTarget.of(
                "s3://" + BUCKET + "/" + prefix,
                BackupTarget.S3Access.of(endpoint(), null, ACCESS_KEY, SECRET, null),
                null);
        try (Repository repository = Repository.open(target, Duration.ofSeconds(30))) {
            return repository.find(null).index();
        }
    }

    /** Besides the parts and the catalogs of its one volume, a repository has its label, a claim and two copies of the index. */
    void assertNoOrphanIn(String prefix) throws IOException {
        BackupIndex index = indexOf(prefix);
        assertThat(namesUnder(prefix))
                .hasSize(4
                        + index.kept().size()
                        + index.backups().stream().mapToInt(StoredBackup::parts).sum());
    }

    @Override
    public void close() {
        client.close();
        kill();
    }
}
