package io.blocklane.internal.csi.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * The key that the controller and the nodes share. Both derive an initiator's secrets from it, so that no secret is stored
 * in Kubernetes' attachment objects or travels through its sidecars.
 */
public final class SharedKey {
    private static final String ALGORITHM = "HmacSHA256";
    private static final int MIN_LENGTH = 16;
    private static final int CHECK_BYTES = 4;
    private static final int CHAP_BYTES = 16;
    private static final char CHECK_MARK = ':';

    private final SecretKeySpec key;

    public SharedKey(String text) {
        if (text.length() < MIN_LENGTH) {
            throw new IllegalArgumentException("BLOCKLANE_CSI_KEY needs at least " + MIN_LENGTH
                    + " characters: make one with `openssl rand -hex 32`");
        }
        key = new SecretKeySpec(text.getBytes(UTF_8), ALGORITHM);
    }

    /** A node's name with a check value, by which the controller sees that the node runs this driver with the same key. */
    public String nodeId(String node) {
        return node + CHECK_MARK + HexFormat.of().formatHex(derive("node", node), 0, CHECK_BYTES);
    }

    /** This needs no key, so a node can still lose its volumes after the key has changed. */
    public static String nodeOf(String nodeId) {
        return nodeId.replaceFirst(CHECK_MARK + "\\p{XDigit}{" + 2 * CHECK_BYTES + "}$", "");
    }

    public ChapCredentials chap(InitiatorName name) {
        return new ChapCredentials("node", chapSecret("chap", name), "server", chapSecret("mutual chap", name));
    }

    private String chapSecret(String purpose, InitiatorName name) {
        return HexFormat.of().formatHex(derive(purpose, name.iqn()), 0, CHAP_BYTES);
    }

    public DhchapKeys dhchap(InitiatorName name) {
        return DhchapKeys.ofBytes(derive("dhchap", name.iqn()), derive("mutual dhchap", name.iqn()));
    }

    private byte[] derive(String purpose, String subject) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            return mac.doFinal((purpose + "\n" + subject).getBytes(UTF_8));
        } catch (GeneralSecurityException e) {
            throw new AssertionError("every JVM has " + ALGORITHM, e);
        }
    }
}
