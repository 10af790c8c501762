package io.blocklane.internal.server.backup.repository;

import io.blocklane.internal.server.catalog.BackupTarget;
import io.blocklane.internal.server.catalog.BackupTarget.S3Access;
import io.blocklane.internal.server.catalog.Names;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.ApiCallAttemptTimeoutException;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Response;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.services.s3.model.S3Exception;
import software.amazon.awssdk.services.s3.model.S3Object;
import software.amazon.awssdk.utils.Md5Utils;

/** A prefix in a bucket of an S3 server. It uses only the four calls that every such server has. */
final class S3Bucket implements Bucket {
    /** A request may take this many timeouts in all, as long as its bytes keep moving. */
    private static final int TIMEOUTS_PER_REQUEST = 10;

    private final S3Client client;
    private final String url;
    private final String bucket;
    private final String prefix;
    private final String server;

    /** @param timeout how long the server may be silent. The client makes three attempts at each request */
    S3Bucket(String url, S3Access access, Duration timeout) {
        this.url = url;
        String[] parts = url.substring(BackupTarget.S3.length()).split("/", 2);
        bucket = parts[0];
        prefix = parts.length == 1 ? "" : parts[1] + "/";
        server = Objects.requireNonNullElse(access.endpoint(), "Amazon S3");
        // The credentials, the region and the mode are all set, or the client would ask a cloud's metadata service for
        // them.
        S3ClientBuilder builder = S3Client.builder()
                .credentialsProvider(StaticCredentialsProvider.create(
                        access.sessionToken() == null
                                ? AwsBasicCredentials.create(access.accessKeyId(), access.secretAccessKey())
                                : AwsSessionCredentials.create(
                                        access.accessKeyId(), access.secretAccessKey(), access.sessionToken())))
                .region(Region.of(access.region()))
                .defaultsMode(DefaultsMode.LEGACY)
                .httpClientBuilder(UrlConnectionHttpClient.builder()
                        .connectionTimeout(timeout)
                        .socketTimeout(timeout))
                .overrideConfiguration(
                        settings -> settings.apiCallAttemptTimeout(timeout.multipliedBy(TIMEOUTS_PER_REQUEST))
                                .retryStrategy(AwsRetryStrategy.standardRetryStrategy()))
                // Many servers refuse the client's newer checksums and its chunked encoding. Content-MD5 takes their
                // place.
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                .serviceConfiguration(settings -> settings.chunkedEncodingEnabled(false));
        if (access.endpoint() != null) {
            builder.endpointOverride(URI.create(access.endpoint())).forcePathStyle(true);
        }
        client = builder.build();
    }

    @Override
    public void put(String name, byte[] content, int length) throws IOException {
        String md5 = Md5Utils.md5AsBase64(new ByteArrayInputStream(content, 0, length));
        try {
            client.putObject(
                    request -> request.bucket(bucket).key(prefix + name).contentMD5(md5),
                    RequestBody.fromContentProvider(
                            () -> new ByteArrayInputStream(content, 0, length), length, "application/octet-stream"));
        } catch (SdkException | UncheckedIOException e) {
            throw explain("write", name, e);
        }
    }

    @Override
    public Optional<byte[]> get(String name) throws IOException {
        try {
            return Optional.of(client.getObject(
                    request -> request.bucket(bucket).key(prefix + name),
                    (response, body) -> body.readNBytes(MAX_OBJECT_BYTES + 1)));
        } catch (NoSuchKeyException e) {
            return Optional.empty();
        } catch (SdkException | UncheckedIOException e) {
            throw explain("read", name, e);
        }
    }

    @Override
    public void delete(String name) throws IOException {
        try {
            client.deleteObject(request -> request.bucket(bucket).key(prefix + name));
        } catch (SdkException | UncheckedIOException e) {
            throw explain("delete", name, e);
        }
    }

    @Override
    public void list(String folder, Visitor visitor) throws IOException {
        try {
            for (ListObjectsV2Response page : pagesOf(folder)) {
                for (S3Object object : page.contents()) {
                    String name = within(folder, object.key());
                    // Some tools make an empty object with the folder's own name.
                    if (!name.isEmpty()) {
                        visitor.visit(name, object.size());
                    }
                }
            }
        } catch (SdkException | UncheckedIOException e) {
            throw explain("list", folder, e);
        }
    }

    @Override
    public List<String> foldersIn(String folder) throws IOException {
        try {
            List<String> folders = new ArrayList<>();
            for (ListObjectsV2Response page : pagesOf(folder)) {
                page.commonPrefixes()
                        .forEach(child ->
                                folders.add(within(folder, child.prefix()).replace("/", "")));
            }
            return folders;
        } catch (SdkException | UncheckedIOException e) {
            throw explain("list", folder, e);
        }
    }

    private Iterable<ListObjectsV2Response> pagesOf(String folder) {
        return client.listObjectsV2Paginator(
                request -> request.bucket(bucket).prefix(prefix + folder).delimiter("/"));
    }

    private String within(String folder, String key) {
        return key.startsWith(prefix + folder) ? key.substring(prefix.length() + folder.length()) : "";
    }

    private RepositoryException explain(String verb, String name, RuntimeException failure) {
        return new RepositoryException(
                Names.plain("cannot " + verb + " " + url + "/" + name + ": " + causeOf(failure)));
    }

    private String causeOf(RuntimeException failure) {
        if (failure instanceof S3Exception refusal) {
            String code = String.valueOf(refusal.awsErrorDetails().errorCode());
            // The server's own text is left out where it may repeat the request's credentials.
            return switch (code) {
                case "NoSuchBucket" -> "the bucket '" + bucket + "' does not exist at " + server;
                case "InvalidAccessKeyId",
                        "SignatureDoesNotMatch",
                        "ExpiredToken",
                        "InvalidToken",
                        "AccessDenied",
                        "AuthorizationHeaderMalformed" ->
                    server + " refuses the credentials or the region (" + code
                            + "): check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION";
                default ->
                    server + " answered " + refusal.statusCode() + " " + code + " ("
                            + refusal.awsErrorDetails().errorMessage() + ")"
                            + (refusal.statusCode() >= HttpURLConnection.HTTP_INTERNAL_ERROR
                                    ? ": check whether it is full or failing"
                                    : "");
            };
        }
        Throwable cause = failure;
        while (cause.getCause() != null) {
            cause = cause.getCause();
        }
        return failure instanceof ApiCallAttemptTimeoutException || cause instanceof SocketTimeoutException
                ? server + " is too slow, and the request has timed out"
                : "cannot reach " + server + " (" + cause + ")";
    }

    @Override
    public void close() {
        client.close();
    }
}
