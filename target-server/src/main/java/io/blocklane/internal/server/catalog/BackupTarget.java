package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where a repository of backups is, and the secrets that open it.
 *
 * @param url {@code s3://BUCKET/PREFIX} or {@code file:///DIRECTORY}
 * @param s3 null to use the variables of the process that opens the repository
 * @param key 64 hex digits, or null for a repository that is not encrypted
 */
public record BackupTarget(
        @JsonProperty("url") String url,
        @JsonProperty("s3") @Nullable S3Access s3,
        @JsonProperty("key") @Nullable String key) {
    public static final String S3 = "s3://";
    public static final String FILE = "file://";
    private static final int MAX_URL = 512;
    private static final int MAX_SECRET = 4096;

    /** @param endpoint null for Amazon's own */
    public record S3Access(
            @JsonProperty("endpoint") @Nullable String endpoint,
            @JsonProperty("region") String region,
            @JsonProperty("accessKeyId") String accessKeyId,
            @JsonProperty("secretAccessKey") String secretAccessKey,
            @JsonProperty("sessionToken") @Nullable String sessionToken) {
        private static final String DEFAULT_REGION = "us-east-1";

        /** Checks what an administrator gave. No message repeats a value, since any of them may hold a secret. */
        public static S3Access of(
                @Nullable String endpoint,
                @Nullable String region,
                @Nullable String accessKeyId,
                @Nullable String secretAccessKey,
                @Nullable String sessionToken) {
            if (endpoint != null
                    && (endpoint.length() > MAX_URL
                            || !endpoint.matches(
                                    "(?i)https?://([a-z0-9.-]+|\\[[0-9a-f:]+])(:\\d{1,5})?(/[\\w./-]*)?"))) {
                throw CatalogException.invalid(
                        "the S3 endpoint (AWS_ENDPOINT_URL) has to be like https://s3.example.com:9000");
            }
            if (region != null && !region.matches("[A-Za-z0-9-]{1,63}")) {
                throw CatalogException.invalid("the S3 region (AWS_REGION) has to be like " + DEFAULT_REGION);
            }
            if (accessKeyId == null || secretAccessKey == null) {
                throw CatalogException.invalid("S3 needs both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
            }
            if (!Stream.of(accessKeyId, secretAccessKey, sessionToken)
                    .filter(Objects::nonNull)
                    .allMatch(text -> text.matches("[!-~]{1," + MAX_SECRET + "}"))) {
                throw CatalogException.invalid(
                        "an S3 credential has from 1 to " + MAX_SECRET + " printable ASCII characters, and no spaces");
            }
            return new S3Access(
                    endpoint,
                    Objects.requireNonNullElse(region, DEFAULT_REGION),
                    accessKeyId,
                    secretAccessKey,
                    sessionToken);
        }

        /** Reads the variables that Amazon's tools read. The result is empty if they give neither a credential nor an endpoint. */
        public static Optional<S3Access> from(Map<String, String> variables) {
            String endpoint = first(variables, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
            String id = first(variables, "AWS_ACCESS_KEY_ID");
            String secret = first(variables, "AWS_SECRET_ACCESS_KEY");
            return endpoint == null && id == null && secret == null
                    ? Optional.empty()
                    : Optional.of(of(
                            endpoint,
                            first(variables, "AWS_REGION", "AWS_DEFAULT_REGION"),
                            id,
                            secret,
                            first(variables, "AWS_SESSION_TOKEN")));
        }

        private static @Nullable String first(Map<String, String> variables, String... names) {
            return Stream.of(names)
                    .map(name -> variables.getOrDefault(name, "").strip())
                    .filter(value -> !value.isEmpty())
                    .findFirst()
                    .orElse(null);
        }

        @Override
        public String toString() {
            return "S3Access[" + endpoint + "]";
        }
    }

    /** Whether a command's argument names a repository, and not a file. */
    public static boolean isUrl(String text) {
        return text.matches("(?is)(s3|file)://.*");
    }

    public static boolean isKey(String text) {
        return text.matches("(?i)[0-9a-f]{64}");
    }

    /** Checks what an administrator gave, and puts it in canonical form. */
    public static BackupTarget of(String url, @Nullable S3Access s3, @Nullable String key) {
        if (key != null && !isKey(key)) {
            throw CatalogException.invalid("a backup key has 64 hex digits: make one with `blocklane backup key`");
        }
        String canonical = canonical(url);
        return new BackupTarget(canonical, canonical.startsWith(S3) ? s3 : null, key == null ? null : Names.fold(key));
    }

    private static String canonical(String url) {
        if (url.length() <= MAX_URL && url.matches("(?i)file:///\\P{Cntrl}+")) {
            return FILE + Path.of(url.substring(FILE.length())).normalize();
        }
        if (url.length() <= MAX_URL && url.matches("(?i)s3://[a-z0-9][\\w.-]{1,62}(/(?!\\.{1,2}(/|$))[\\w.=+-]+)*/?")) {
            return S3 + url.substring(S3.length()).replaceFirst("/$", "");
        }
        // The text is not repeated, because a mistaken URL may hold a password.
        throw CatalogException.invalid(
                "a repository is s3://BUCKET/PREFIX, with letters, digits and any of ._=+- between the slashes, or file:///DIRECTORY, in at most "
                        + MAX_URL + " characters");
    }

    BackupTarget withoutSecrets() {
        return new BackupTarget(url, null, null);
    }

    @Override
    public String toString() {
        return url;
    }
}
