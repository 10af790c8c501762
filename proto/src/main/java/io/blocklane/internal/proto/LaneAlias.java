package io.blocklane.internal.proto;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** No login field names a lane, so an initiator picks one by an alias of the target's name. */
public record LaneAlias(String target, String lane) {
    /** The vendor-specific INQUIRY page that lists the lanes, as iSCSI text: each one's name, and its type of service. */
    public static final int PAGE = 0xC0;

    public static final String NAME = "[a-z0-9][a-z0-9-]{0,31}";

    private static final String MARK = ":lane.";
    private static final Pattern ALIAS = Pattern.compile("(.+)" + Pattern.quote(MARK) + "(" + NAME + ")");

    public static Optional<LaneAlias> parse(String name) {
        Matcher alias = ALIAS.matcher(name);
        return alias.matches() ? Optional.of(new LaneAlias(alias.group(1), alias.group(2))) : Optional.empty();
    }

    @Override
    public String toString() {
        return target + MARK + lane;
    }
}
