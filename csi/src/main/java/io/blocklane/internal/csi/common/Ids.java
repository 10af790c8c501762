package io.blocklane.internal.csi.common;

import io.blocklane.internal.proto.NameRule;
import io.blocklane.internal.proto.Sha256;
import java.util.HexFormat;

/**
 * A volume's id is its name on the server, and a snapshot's is {@code VOLUME@SNAPSHOT}. Text from Kubernetes becomes part of
 * a URL, an initiator's name or an argument only after it has passed through here.
 */
public final class Ids {

    private static final int DIGEST_DIGITS = 32;

    private Ids() {}

    /** The name itself if the server allows it, as it does those that Kubernetes generates, and otherwise a digest of it. */
    public static String serverName(String requested) {
        return isVolume(requested) ? requested : "csi-" + digest(requested);
    }

    public static boolean isVolume(String id) {
        return id.matches(NameRule.FORM);
    }

    public static boolean isSnapshot(String id) {
        return id.matches(NameRule.FORM + "@" + NameRule.FORM);
    }

    /** An id that the server would not allow names no volume. */
    public static String existingVolume(String id) {
        if (!isVolume(CsiException.required(id, "the volume's id"))) {
            throw noVolume(id);
        }
        return id;
    }

    public static CsiException noVolume(String id) {
        return CsiException.notFound("there is no volume " + CsiException.quote(id));
    }

    /** The host record by which one node has one volume. */
    public static String hostName(String volume, String node) {
        return hostPrefix(volume) + digest(node).substring(0, DIGEST_DIGITS / 2);
    }

    public static String hostPrefix(String volume) {
        return "csi-" + digest(volume) + "-";
    }

    public static String digest(String text) {
        return HexFormat.of().formatHex(Sha256.of(text)).substring(0, DIGEST_DIGITS);
    }
}
