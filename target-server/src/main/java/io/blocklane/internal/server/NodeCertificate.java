package io.blocklane.internal.server;

import io.blocklane.internal.server.admin.CertificateWatch;
import io.blocklane.internal.server.admin.Tls;
import io.blocklane.internal.server.cluster.node.NodeTrust;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigException;
import io.vertx.core.net.PemKeyCertOptions;
import java.security.GeneralSecurityException;
import java.security.KeyStore;

/** A node's certificate, as it is now and whenever it is renewed. */
public record NodeCertificate(NodeTrust trust, CertificateWatch watch) {
    public static NodeCertificate load(Config config) throws ConfigException {
        if (!config.isSet(Config.NODE_CERTIFICATE) || !config.isSet(Config.AUTHORITY)) {
            throw config.refuse(
                    Config.NODE,
                    "it needs cluster.certificate, cluster.key and cluster.authority too: see `blocklane cluster init`");
        }
        PemKeyCertOptions pem = Tls.loadPair(config, Config.NODE_CERTIFICATE, Config.NODE_KEY);
        NodeTrust trust = new NodeTrust(config, keyOf(config, pem));
        return new NodeCertificate(
                trust,
                new CertificateWatch(
                        config,
                        Config.NODE_CERTIFICATE,
                        Config.NODE_KEY,
                        pem,
                        next -> trust.present(keyOf(config, next))));
    }

    private static KeyStore.PrivateKeyEntry keyOf(Config config, PemKeyCertOptions pem) throws ConfigException {
        try {
            return Tls.keyOf(pem);
        } catch (GeneralSecurityException e) {
            throw config.refuse(Config.NODE_CERTIFICATE, String.valueOf(e.getMessage()));
        }
    }
}
