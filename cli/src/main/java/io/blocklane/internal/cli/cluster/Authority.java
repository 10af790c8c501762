package io.blocklane.internal.cli.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.server.cluster.node.NodeTrust;
import io.blocklane.internal.server.config.NodeSettings;
import java.io.FileInputStream;
import java.io.FileReader;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.SecureRandom;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import javax.security.auth.x500.X500Principal;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.bouncycastle.openssl.jcajce.JcaPKCS8Generator;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A cluster's certificate authority. Whoever has its key can add a node, so no node keeps it. */
record Authority(X509Certificate certificate, PrivateKey key) {
    static final String CERTIFICATE = NodeSettings.AUTHORITY;
    static final String KEY = "authority.key";

    private static final SecureRandom RANDOM = new SecureRandom();
    private static final int SERIAL_BITS = 120;
    /** Longer than the hardware lasts, because an expiry would stop every node at the same time. */
    private static final Duration VALIDITY = Duration.ofDays(30L * 365);

    private static final Duration CLOCK_SKEW = Duration.ofDays(1);

    static Authority create() throws IOException {
        try {
            KeyPair pair = newKeys();
            BigInteger serial = new BigInteger(SERIAL_BITS, RANDOM);
            X500Principal name = new X500Principal("CN=Blocklane cluster " + NodeTrust.clusterId(serial));
            return new Authority(
                    sign(
                            begin(name, serial, name, pair)
                                    .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
                                    .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign)),
                            pair.getPrivate()),
                    pair.getPrivate());
        } catch (GeneralSecurityException | OperatorCreationException e) {
            throw new IOException("cannot make a certificate: " + e.getMessage(), e);
        }
    }

    static Authority read(Path folder) throws IOException {
        try (InputStream certificate =
                        new FileInputStream(folder.resolve(CERTIFICATE).toFile());
                PEMParser key = new PEMParser(new FileReader(folder.resolve(KEY).toFile(), UTF_8))) {
            if (key.readObject() instanceof PrivateKeyInfo info) {
                return new Authority(
                        (X509Certificate)
                                CertificateFactory.getInstance("X.509").generateCertificate(certificate),
                        new JcaPEMKeyConverter().getPrivateKey(info));
            }
            throw new IOException(KEY + " is not a PEM key");
        } catch (IOException | GeneralSecurityException e) {
            throw new IOException("--out has to name the folder that `cluster init` wrote: " + e.getMessage(), e);
        }
    }

    String clusterId() {
        return NodeTrust.clusterId(certificate.getSerialNumber());
    }

    void write(Path folder) throws IOException {
        writePem(folder.resolve(KEY), new JcaPKCS8Generator(key, null));
        writePem(folder.resolve(CERTIFICATE), certificate);
    }

    /**
     * Writes a node's key and certificate, with which it authenticates to other nodes and to API clients, and returns the two files.
     */
    List<Path> issue(String node, String address, Path folder) throws IOException {
        try {
            KeyPair pair = newKeys();
            X509v3CertificateBuilder builder = begin(
                            certificate.getSubjectX500Principal(),
                            new BigInteger(SERIAL_BITS, RANDOM),
                            new X500Principal("CN=" + node),
                            pair)
                    .addExtension(
                            Extension.authorityKeyIdentifier,
                            false,
                            new JcaX509ExtensionUtils().createAuthorityKeyIdentifier(certificate.getPublicKey()))
                    .addExtension(
                            Extension.subjectAlternativeName,
                            false,
                            new GeneralNames(new GeneralName(GeneralName.iPAddress, address)))
                    .addExtension(Extension.extendedKeyUsage, false, new ExtendedKeyUsage(new KeyPurposeId[] {
                        KeyPurposeId.id_kp_serverAuth, KeyPurposeId.id_kp_clientAuth
                    }));
            X509Certificate issued = sign(builder, key);
            writePem(folder.resolve(NodeSettings.KEY), new JcaPKCS8Generator(pair.getPrivate(), null));
            writePem(folder.resolve(NodeSettings.CERTIFICATE), issued);
            return List.of(folder.resolve(NodeSettings.KEY), folder.resolve(NodeSettings.CERTIFICATE));
        } catch (GeneralSecurityException | OperatorCreationException e) {
            throw new IOException("cannot make a certificate: " + e.getMessage(), e);
        }
    }

    private static KeyPair newKeys() throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(new ECGenParameterSpec("secp256r1"));
        return generator.generateKeyPair();
    }

    private static X509v3CertificateBuilder begin(
            X500Principal issuer, BigInteger serial, X500Principal subject, KeyPair pair)
            throws IOException, GeneralSecurityException {
        Instant now = Instant.now();
        return new JcaX509v3CertificateBuilder(
                        issuer,
                        serial,
                        Date.from(now.minus(CLOCK_SKEW)),
                        Date.from(now.plus(VALIDITY)),
                        subject,
                        pair.getPublic())
                .addExtension(
                        Extension.subjectKeyIdentifier,
                        false,
                        new JcaX509ExtensionUtils().createSubjectKeyIdentifier(pair.getPublic()));
    }

    private static X509Certificate sign(X509v3CertificateBuilder builder, PrivateKey key)
            throws GeneralSecurityException, OperatorCreationException {
        return new JcaX509CertificateConverter()
                .getCertificate(builder.build(new JcaContentSignerBuilder("SHA256withECDSA").build(key)));
    }

    private static void writePem(Path file, Object content) throws IOException {
        // A file that exists keeps its owner and its mode, with which a running node can read it.
        if (!Files.exists(file)) {
            Files.createFile(file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        }
        try (JcaPEMWriter pem = new JcaPEMWriter(Files.newBufferedWriter(file))) {
            pem.writeObject(content);
        }
    }
}
