package io.blocklane.internal.proto;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An alias of a target's name that selects a lane. Initiators need it because no login field names a lane. */
public record LaneAlias(String target, String lane) {
    /**
     * The vendor-specific VPD page that lists the lanes. It holds iSCSI text: a {@code name=typeOfService} pair for
     * each lane.
     */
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
