package io.blocklane.internal.proto.nvme;

import java.util.regex.Pattern;

/** NVMe Qualified Names (Base, 4.5), which name hosts and subsystems. */
public final class Nqn {
    public static final String DISCOVERY = "nqn.2014-08.org.nvmexpress.discovery";

    private static final Pattern FORM = Pattern.compile("(?i)nqn\\.[!-~]{1,219}");

    private Nqn() {}

    public static boolean isValid(String name) {
        return FORM.matcher(name).matches();
    }

    /**
     * The NQN that stands for an iSCSI name: a target's subsystem, or the Java client's host. An IQN and an NQN have
     * the same form after their first three letters. Hosts store the result, so it must never change.
     */
    public static String ofIscsiName(String name) {
        String[] parts = name.split("\\.", 2);
        return parts[0].equals("iqn") ? "nqn." + parts[1] : "nqn.2026-12.io.blocklane." + parts[0] + ":" + parts[1];
    }
}
