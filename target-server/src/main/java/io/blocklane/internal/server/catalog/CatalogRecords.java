package io.blocklane.internal.server.catalog;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.util.AbstractList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The catalog's stored form. */
public final class CatalogRecords {
    private static final JsonRecords<Header> HEADER = new JsonRecords<>("catalog/header", Header.class);
    private static final JsonRecords<VolumeEntry> VOLUMES = new JsonRecords<>("catalog/volume/", VolumeEntry.class);
    private static final JsonRecords<Export> EXPORTS = new JsonRecords<>("catalog/export/", Export.class);
    private static final JsonRecords<Host> HOSTS = new JsonRecords<>("catalog/host/", Host.class);
    private static final JsonRecords<Token> TOKENS = new JsonRecords<>("catalog/token/", Token.class);

    private static final JsonRecords<Schedule> SCHEDULES = new JsonRecords<>("catalog/schedule/", Schedule.class);
    private static final JsonRecords<ScrubRecord> SCRUBS = new JsonRecords<>("catalog/scrub/", ScrubRecord.class);

    private CatalogRecords() {}

    public static CatalogState load(Records records) throws IOException {
        return apply(
                CatalogState.EMPTY,
                records.withPrefix("catalog/").entrySet().stream()
                        .<Records.Edit>map(record -> new Records.Put(record.getKey(), record.getValue()))
                        .toList());
    }

    /** Returns the state with the edits applied. Edits to records outside the catalog are ignored. */
    public static CatalogState apply(CatalogState state, List<Records.Edit> edits) throws IOException {
        return new CatalogState(
                requireNonNull(HEADER.apply(Map.of("", state.header()), edits).get("")),
                VOLUMES.apply(state.volumes(), edits),
                HOSTS.apply(state.hosts(), edits),
                EXPORTS.apply(state.exports(), edits),
                TOKENS.apply(state.tokens(), edits),
                SCHEDULES.apply(state.schedules(), edits),
                SCRUBS.apply(state.scrubs(), edits));
    }

    /** The list encodes each edit as it is read, so that a large catalog's JSON is not on the heap twice. */
    public static List<Records.Edit> edits(CatalogState before, CatalogState after) {
        List<Supplier<Records.Edit>> edits = Stream.of(
                        HEADER.unencodedEdits(Map.of("", before.header()), Map.of("", after.header())),
                        VOLUMES.unencodedEdits(before.volumes(), after.volumes()),
                        HOSTS.unencodedEdits(before.hosts(), after.hosts()),
                        EXPORTS.unencodedEdits(before.exports(), after.exports()),
                        TOKENS.unencodedEdits(before.tokens(), after.tokens()),
                        SCHEDULES.unencodedEdits(before.schedules(), after.schedules()),
                        SCRUBS.unencodedEdits(before.scrubs(), after.scrubs()))
                .flatMap(part -> part)
                .toList();
        return new AbstractList<>() {
            @Override
            public Records.Edit get(int index) {
                return edits.get(index).get();
            }

            @Override
            public int size() {
                return edits.size();
            }
        };
    }
}
