package io.blocklane.internal.server.cluster.node;

import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateFactory;
import java.security.cert.CertificateNotYetValidException;
import java.security.cert.X509Certificate;
import java.util.HexFormat;
import java.util.function.BiConsumer;
import javax.naming.InvalidNameException;
import javax.naming.ldap.LdapName;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedTrustManager;
import org.apache.ratis.grpc.GrpcTlsConfig;
import org.apache.ratis.thirdparty.io.grpc.util.AdvancedTlsX509KeyManager;

/** Trusts the certificates of this cluster's authority, and says what is wrong with any other. */
public final class NodeTrust extends X509ExtendedTrustManager {
    private final X509Certificate authority;
    private final X509ExtendedTrustManager standard;
    private final Config config;
    private final AdvancedTlsX509KeyManager own = new AdvancedTlsX509KeyManager();
    private volatile BiConsumer<String, String> onRefusal = (who, why) -> {};

    public NodeTrust(Config config, KeyStore.PrivateKeyEntry key) throws ConfigException {
        this.config = config;
        try (InputStream in = new FileInputStream(config.get(Config.AUTHORITY).toFile())) {
            authority = parse(in);
            KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
            trusted.load(null, null);
            trusted.setCertificateEntry("authority", authority);
            TrustManagerFactory managers = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            managers.init(trusted);
            standard = (X509ExtendedTrustManager) managers.getTrustManagers()[0];
        } catch (IOException | GeneralSecurityException e) {
            throw config.refuse(
                    Config.AUTHORITY, "it has to name the cluster's PEM certificate (" + e.getMessage() + ")");
        }
        present(key);
    }

    /** Uses this key for the connections that are made from now on, unless the other nodes would refuse it. */
    public void present(KeyStore.PrivateKeyEntry key) throws ConfigException {
        X509Certificate certificate = (X509Certificate) key.getCertificate();
        try {
            explain(certificate);
        } catch (CertificateException e) {
            throw config.refuse(Config.NODE_CERTIFICATE, String.valueOf(e.getMessage()));
        }
        if (!nameIn(certificate).equals(config.get(Config.NODE))) {
            throw config.refuse(Config.NODE_CERTIFICATE, "it is that of node " + Names.quote(nameIn(certificate)));
        }
        own.updateIdentityCredentials(new X509Certificate[] {certificate}, key.getPrivateKey());
    }

    private static X509Certificate parse(InputStream pem) throws CertificateException {
        return (X509Certificate) CertificateFactory.getInstance("X.509").generateCertificate(pem);
    }

    /**
     * Derives the cluster's id, eight hex digits, from the authority's certificate, so the founders agree on it without
     * communicating.
     */
    public static String clusterId(BigInteger authoritySerial) {
        return HexFormat.of().toHexDigits(authoritySerial.intValue());
    }

    public String clusterId() {
        return clusterId(authority.getSerialNumber());
    }

    public static String nameIn(X509Certificate certificate) {
        try {
            return new LdapName(certificate.getSubjectX500Principal().getName())
                    .getRdns().stream()
                            .filter(part -> part.getType().equals("CN"))
                            .map(part -> part.getValue().toString())
                            .findAny()
                            .orElse("");
        } catch (InvalidNameException e) {
            return "";
        }
    }

    public GrpcTlsConfig forGrpc() {
        return new GrpcTlsConfig(own, this, true);
    }

    public void onRefusal(BiConsumer<String, String> listener) {
        onRefusal = listener;
    }

    /**
     * Drops the refusal listener. OpenSSL holds this object from native code, so a listener would keep a closed node
     * and its stores in memory.
     */
    public void forgetListener() {
        onRefusal = (who, why) -> {};
    }

    public void refuse(String node, String reason) {
        onRefusal.accept("node " + Names.quote(node), reason);
    }

    private void explain(X509Certificate certificate) throws CertificateException {
        try {
            certificate.verify(authority.getPublicKey());
        } catch (GeneralSecurityException e) {
            throw new CertificateException(
                    "its certificate is from another cluster: "
                            + Names.quote(certificate.getIssuerX500Principal().getName())
                            + " signed it, and this is cluster " + clusterId(),
                    e);
        }
        try {
            certificate.checkValidity();
        } catch (CertificateExpiredException | CertificateNotYetValidException e) {
            throw new CertificateException(
                    "its certificate is valid from "
                            + certificate.getNotBefore().toInstant() + " to "
                            + certificate.getNotAfter().toInstant() + " only: check the clocks",
                    e);
        }
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type, SSLEngine engine) throws CertificateException {
        try {
            explain(chain[0]);
            standard.checkClientTrusted(chain, type, engine);
        } catch (CertificateException e) {
            refuse(nameIn(chain[0]), String.valueOf(e.getMessage()));
            throw e;
        }
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type, SSLEngine engine) throws CertificateException {
        explain(chain[0]);
        standard.checkServerTrusted(chain, type, engine);
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
        return new X509Certificate[] {authority};
    }

    // Netty calls only the overloads above, which take an SSLEngine.

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type, Socket socket) throws CertificateException {
        standard.checkClientTrusted(chain, type, socket);
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type, Socket socket) throws CertificateException {
        standard.checkServerTrusted(chain, type, socket);
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type) throws CertificateException {
        standard.checkClientTrusted(chain, type);
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type) throws CertificateException {
        standard.checkServerTrusted(chain, type);
    }
}
