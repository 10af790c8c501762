package io.blocklane.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.api.BackupApi;
import io.blocklane.internal.server.backup.repository.Repository;
import io.blocklane.internal.server.catalog.BackupTarget;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.config.Config;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The secrets for a repository of backups. They come from a file and from variables, never from an argument. */
final class RepositoryOptions {
    /** A key file is one line, but an editor may have added blank ones. */
    private static final int MAX_KEY_FILE_BYTES = 4096;

    @Option(
            names = "--key-file",
            paramLabel = "FILE",
            description = "The key that the repository is encrypted with, from `backup key`.")
    @Nullable
    Path keyFile;

    BackupTarget target(String url) throws IOException {
        try {
            boolean isS3 = Names.fold(url).startsWith(BackupTarget.S3);
            return BackupTarget.of(
                    url, isS3 ? BackupTarget.S3Access.from(System.getenv()).orElse(null) : null, readKey());
        } catch (CatalogException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    private @Nullable String readKey() throws IOException {
        if (keyFile == null) {
            return null;
        }
        try (InputStream in = LocalFiles.open(keyFile)) {
            String key = new String(in.readNBytes(MAX_KEY_FILE_BYTES), UTF_8)
                    .replaceFirst("^\\uFEFF", "")
                    .strip();
            if (!BackupTarget.isKey(key)) {
                throw new IllegalArgumentException(
                        keyFile
                                + " does not hold a backup key, which is 64 hex digits in ASCII or UTF-8, as `blocklane backup key` writes them");
            }
            return key;
        }
    }

    BackupApi.Repository request(String url) throws IOException {
        BackupTarget target = target(url);
        BackupTarget.S3Access s3 = target.s3();
        return new BackupApi.Repository(
                target.url(),
                s3 == null
                        ? null
                        : new BackupApi.S3(
                                s3.endpoint(), s3.region(), s3.accessKeyId(), s3.secretAccessKey(), s3.sessionToken()),
                target.key());
    }

    /** Opens the repository from this machine, without a server. */
    Repository open(String url) throws IOException {
        return Repository.open(target(url), Duration.ofSeconds(Config.DEFAULTS.get(Config.BACKUP_TIMEOUT)));
    }

    /** Backup files are not encrypted, and a key that is ignored would let an administrator think so. */
    void requireUnused() {
        if (keyFile != null) {
            throw new IllegalArgumentException(
                    "--key-file is for a repository, such as s3://BUCKET/PREFIX or file:///DIRECTORY");
        }
    }
}
