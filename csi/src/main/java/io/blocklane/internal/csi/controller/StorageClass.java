package io.blocklane.internal.csi.controller;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.common.Route;
import io.blocklane.internal.proto.CapRule;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The parameters of a StorageClass.
 *
 * @param replicas null for the server's default, as are the copies
 * @param labels those that the class asks for, and those that name the claim
 */
record StorageClass(
        Route route,
        @Nullable Integer replicas,
        @Nullable Integer copies,
        Api.Limits caps,
        Map<String, String> labels) {
    private static final String KUBERNETES = "csi.storage.k8s.io/";
    private static final String LABEL = "label.";
    private static final List<String> KEYS =
            List.of(Route.TRANSPORT, Route.LANE, "replicas", "copies", "iops", "bandwidth");
    private static final Map<String, String> CLAIM_LABELS = Map.of(
            KUBERNETES + "pvc/namespace", "blocklane.io/namespace", KUBERNETES + "pvc/name", "blocklane.io/claim");
    private static final Pattern RATE = Pattern.compile("(?i)(\\d{1,15})|(\\d{1,6}) ?([kmg])i?b?");
    private static final int BITS_PER_UNIT = 10;
    private static final int MAX_LABEL_VALUE = 63;

    static StorageClass of(Map<String, String> parameters) {
        Map<String, String> own = new TreeMap<>();
        Map<String, String> labels = new TreeMap<>();
        parameters.forEach((typed, value) -> {
            String key = typed.strip().toLowerCase(Locale.ROOT);
            String claimLabel = CLAIM_LABELS.get(key);
            if (claimLabel != null) {
                labels.put(claimLabel, value.substring(0, Math.min(value.length(), MAX_LABEL_VALUE)));
            } else if (key.startsWith(LABEL)) {
                labels.put(key.substring(LABEL.length()), value.strip());
            } else if (KEYS.contains(key)) {
                if (own.put(key, value.strip()) != null) {
                    throw CsiException.invalid("the parameter " + key + " is given twice");
                }
            } else if (!key.startsWith(KUBERNETES)) {
                throw CsiException.invalid(
                        "the parameter " + CsiException.quote(typed) + " is unknown; the known ones are "
                                + String.join(", ", KEYS) + ", label.KEY and csi.storage.k8s.io/fstype");
            }
        });
        Api.Limits caps = new Api.Limits(
                Objects.requireNonNullElse(number(own, "iops"), 0), rate(own.getOrDefault("bandwidth", "0")));
        // The caps are set after the volume is made. A refusal then would leave a volume that Kubernetes never sees.
        CapRule.objection(caps.iops(), caps.bandwidth()).ifPresent(objection -> {
            throw CsiException.invalid(objection);
        });
        return new StorageClass(Route.of(own), number(own, "replicas"), number(own, "copies"), caps, labels);
    }

    private static @Nullable Integer number(Map<String, String> parameters, String key) {
        String text = parameters.get(key);
        if (text != null && !text.matches("\\d{1,9}")) {
            throw CsiException.invalid("the parameter " + key + " is a whole number, not " + CsiException.quote(text));
        }
        return text == null ? null : Integer.valueOf(text);
    }

    private static long rate(String text) {
        Matcher rate = RATE.matcher(text);
        if (!rate.matches()) {
            throw CsiException.invalid(
                    "the parameter bandwidth is in bytes a second, like 100Mi, not " + CsiException.quote(text));
        }
        return rate.group(1) != null
                ? Long.parseLong(rate.group(1))
                : Long.parseLong(rate.group(2))
                        << (BITS_PER_UNIT * ("kmg".indexOf(rate.group(3).toLowerCase(Locale.ROOT)) + 1));
    }
}
