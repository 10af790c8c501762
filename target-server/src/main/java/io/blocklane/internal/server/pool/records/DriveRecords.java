package io.blocklane.internal.server.pool.records;

import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;

/**
 * What a drive's records say of the drive and of its pool.
 *
 * @param paths where the pool's drives were, as far as this drive knows
 */
public record DriveRecords(DriveIdentity identity, Quorum quorum, long promisedRun, List<String> paths) {

    /** Empty for the store of a server with one drive. */
    public static Optional<DriveRecords> in(SortedMap<String, String> stored) throws IOException {
        Records records = readOnly(stored);
        Optional<DriveIdentity> identity = DriveIdentity.in(records);
        if (identity.isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(new DriveRecords(
                identity.get(),
                Quorum.STORED.load(records).getOrDefault("", Quorum.NONE),
                Long.parseLong(records.withPrefix(Quorum.PROMISED_RUN).getOrDefault(Quorum.PROMISED_RUN, "0")),
                PoolLayout.DRIVES.load(records).values().stream()
                        .map(DriveEntry::path)
                        .toList()));
    }

    public static Records readOnly(SortedMap<String, String> records) {
        return new Records() {
            @Override
            public SortedMap<String, String> withPrefix(String prefix) {
                return records.subMap(prefix, prefix + Character.MAX_VALUE);
            }

            @Override
            public void commit(List<Edit> edits) {
                throw new UnsupportedOperationException("these records are a copy");
            }
        };
    }

    public String drive() {
        return identity.drive();
    }

    public long version() {
        return quorum.version();
    }

    /** Whether the drive has less than it once had, by that later record. */
    public boolean isOldCopyBy(Quorum latest) {
        return version() < latest.acknowledged().getOrDefault(drive(), 0L);
    }

    /** The edits that make a drive count as an old copy, and as the worst source of the pool's records. */
    public static List<Records.Edit> editsToDistrust(DriveIdentity identity, Records store) throws IOException {
        List<Records.Edit> edits = new ArrayList<>(identity.edits());
        Quorum own = Quorum.STORED.load(store).get("");
        if (own != null) {
            edits.addAll(new Quorum(1, own.voters(), own.previous(), "", own.acknowledged()).edits());
        }
        return edits;
    }
}
