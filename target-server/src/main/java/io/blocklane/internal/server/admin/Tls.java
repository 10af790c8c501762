package io.blocklane.internal.server.admin;

import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigException;
import io.blocklane.internal.server.config.Setting;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.PemKeyCertOptions;
import io.vertx.core.net.impl.KeyStoreHelper;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.Signature;
import java.util.Optional;

/** A server's certificates and their keys. */
public final class Tls {
    private static final int MAX_BYTES = 1 << 20;

    private Tls() {}

    /**
     * Loads the API's certificate and key. Returns empty for plain HTTP, which is allowed only on loopback because
     * tokens would travel in the clear.
     */
    public static Optional<PemKeyCertOptions> load(Config config) throws ConfigException {
        if (!config.isSet(Config.TLS_CERTIFICATE) && !config.isSet(Config.TLS_KEY)) {
            if (!config.get(Config.ADMIN_LISTEN).isLoopbackAddress()) {
                throw config.refuse(
                        Config.ADMIN_LISTEN,
                        "off loopback the API needs TLS: set admin.tls-certificate and admin.tls-key, or else 127.0.0.1 here");
            }
            return Optional.empty();
        }
        return Optional.of(loadPair(config, Config.TLS_CERTIFICATE, Config.TLS_KEY));
    }

    /** Returns the key and its certificates as JDK types, for code that does not use Vert.x. */
    public static KeyStore.PrivateKeyEntry keyOf(PemKeyCertOptions pem) throws GeneralSecurityException {
        KeyStore keys;
        try {
            // A Vert.x instance is needed only to load from file paths.
            keys = pem.loadKeyStore(null);
        } catch (Exception e) {
            throw new GeneralSecurityException(e.getMessage(), e);
        }
        String alias = keys.aliases().nextElement();
        return (KeyStore.PrivateKeyEntry)
                keys.getEntry(alias, new KeyStore.PasswordProtection(KeyStoreHelper.DUMMY_PASSWORD.toCharArray()));
    }

    public static PemKeyCertOptions loadPair(Config config, Setting<Path> certificate, Setting<Path> key)
            throws ConfigException {
        PemKeyCertOptions pem = new PemKeyCertOptions()
                .setCertValue(read(config, certificate, key))
                .setKeyValue(read(config, key, certificate));
        boolean matches;
        try {
            matches = isPair(keyOf(pem));
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            throw config.refuse(
                    key,
                    "it has to be an RSA or EC key without a passphrase and, like its certificate, in PEM form ("
                            + e.getMessage() + ")");
        }
        if (!matches) {
            throw config.refuse(key, "it is not the key of the first certificate in " + certificate.key());
        }
        return pem;
    }

    static Buffer read(Config config, Setting<Path> setting, Setting<Path> partner) throws ConfigException {
        if (!config.isSet(setting)) {
            throw config.refuse(partner, "it needs " + setting.key() + " too");
        }
        try (InputStream in = new FileInputStream(config.get(setting).toFile())) {
            return Buffer.buffer(in.readNBytes(MAX_BYTES));
        } catch (IOException e) {
            throw config.refuse(setting, "the server's user cannot read " + e.getMessage());
        }
    }

    /**
     * Whether the key matches the certificate. With a mismatch the server would start, and every handshake would fail
     * silently.
     */
    private static boolean isPair(KeyStore.PrivateKeyEntry entry) throws GeneralSecurityException {
        PrivateKey key = entry.getPrivateKey();
        Signature signature =
                Signature.getInstance(key.getAlgorithm().equals("RSA") ? "SHA256withRSA" : "SHA256withECDSA");
        signature.initSign(key);
        byte[] signed = signature.sign();
        signature.initVerify(entry.getCertificate().getPublicKey());
        return signature.verify(signed);
    }
}
