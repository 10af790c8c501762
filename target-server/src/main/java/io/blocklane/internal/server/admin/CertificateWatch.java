package io.blocklane.internal.server.admin;

import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.Setting;
import io.vertx.core.net.PemKeyCertOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes up a certificate whose files have been replaced. Files that cannot be used leave the old one in force. */
public final class CertificateWatch implements Runnable {
    private static final Logger LOG = LoggerFactory.getLogger(CertificateWatch.class);

    public interface User {
        void present(PemKeyCertOptions pem) throws IOException;
    }

    private final Config config;
    private final Setting<Path> certificate;
    private final Setting<Path> key;
    private final User user;
    private PemKeyCertOptions current;
    private String lastProblem = "";

    /** @param current what the user presents now */
    public CertificateWatch(
            Config config, Setting<Path> certificate, Setting<Path> key, PemKeyCertOptions current, User user) {
        this.config = config;
        this.certificate = certificate;
        this.key = key;
        this.current = current;
        this.user = user;
    }

    /** Reads the files, and so may block. */
    @Override
    public synchronized void run() {
        try {
            if (Arrays.equals(
                    Tls.read(config, certificate, key).getBytes(),
                    current.getCertValue().getBytes())) {
                return;
            }
            PemKeyCertOptions next = Tls.loadPair(config, certificate, key);
            user.present(next);
            current = next;
            lastProblem = "";
            LOG.info("The new {} is in use", certificate.key());
        } catch (IOException e) {
            String problem = String.valueOf(e.getMessage());
            if (!problem.equals(lastProblem)) {
                LOG.warn("The old certificate stays in use, and a restart would fail: {}", problem);
            }
            lastProblem = problem;
        }
    }
}
