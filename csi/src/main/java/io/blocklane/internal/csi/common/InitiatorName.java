package io.blocklane.internal.csi.common;

import io.blocklane.internal.proto.CsiNames;
import io.blocklane.internal.proto.nvme.Nqn;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The name under which a node logs in for one volume. Each publication draws a new one. A node that was cut off therefore
 * cannot deliver its queued writes later, even if the volume has come back to it meanwhile.
 *
 * <p>The name contains the volume's id, so the kernel's list of sessions is all the state that a node needs.
 */
public record InitiatorName(String volume, UUID nonce) {
    /** The part that the IQN and the NQN share. */
    private static final String PREFIX = CsiNames.IQN_PREFIX.substring("iqn".length());

    private static final Pattern FORM = Pattern.compile("[in]qn" + Pattern.quote(PREFIX)
            + "(\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12})\\.([a-z0-9][a-z0-9.:-]{0,62})");

    public static InitiatorName draw(String volume) {
        return new InitiatorName(volume, UUID.randomUUID());
    }

    /** Takes an IQN or an NQN. Empty for a name that this driver has not made. */
    public static Optional<InitiatorName> parse(String text) {
        Matcher name = FORM.matcher(text);
        return name.matches()
                ? Optional.of(new InitiatorName(name.group(2).replace(':', '_'), UUID.fromString(name.group(1))))
                : Optional.empty();
    }

    /** An IQN may not hold '_', and a volume's name cannot hold ':'. */
    public String iqn() {
        return "iqn" + PREFIX + nonce + "." + volume.replace('_', ':');
    }

    public String nqn() {
        return Nqn.ofIscsiName(iqn());
    }
}
