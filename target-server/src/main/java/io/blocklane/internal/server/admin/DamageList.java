package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.volume.Volume;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Collects damaged blocks into ranges, under their volumes' names. */
public final class DamageList {
    private static final int MAX_RANGES = 10_000;

    private final List<Api.Damage> ranges = new ArrayList<>();
    private final Map<Long, Integer> lastRange = new HashMap<>();
    private final Map<Long, String> names = new HashMap<>();
    private long blocks;

    /** Adds a damaged block. Returns the range if the block starts a new one. */
    public synchronized Optional<Api.Damage> add(CatalogState catalog, long id, long offset) {
        if (!names.containsKey(id)) {
            names.putAll(catalog.namesById());
        }
        String name = names.computeIfAbsent(id, scratch -> "(a transfer under way)");
        blocks++;
        Integer last = lastRange.get(id);
        if (last != null && ranges.get(last).offset() + ranges.get(last).length() == offset) {
            ranges.set(
                    last,
                    new Api.Damage(
                            name, ranges.get(last).offset(), ranges.get(last).length() + Volume.PHYSICAL_BLOCK));
        } else if (ranges.size() < MAX_RANGES || last == null) {
            lastRange.put(id, ranges.size());
            ranges.add(new Api.Damage(name, offset, Volume.PHYSICAL_BLOCK));
            return Optional.of(ranges.get(ranges.size() - 1));
        }
        return Optional.empty();
    }

    /** Returns the ranges. Beyond 10,000 ranges, only the first range of each further volume is kept. */
    public synchronized List<Api.Damage> ranges() {
        return List.copyOf(ranges);
    }

    /** Returns the number of damaged blocks. A shared block counts once for each volume that references it. */
    public synchronized long blocks() {
        return blocks;
    }
}
