package io.blocklane.internal.server.catalog;

import static io.blocklane.internal.server.catalog.CatalogException.Kind.CONFLICT;
import static io.blocklane.internal.server.catalog.CatalogException.Kind.INVALID;
import static io.blocklane.internal.server.catalog.CatalogException.Kind.NEEDS_FORCE;
import static io.blocklane.internal.server.catalog.CatalogException.Kind.NOT_FOUND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.server.export.MemoryStore;
import java.io.IOException;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The changes that the catalog refuses, tried on a state with the volume "disk", its snapshot "a", and one host. */
class RefusedChangesTest {
    private static final long MIB = 1 << 20;
    private static final String IQN = "iqn.2026-12.test:alice";

    private CatalogState state;

    @BeforeEach
    void fill() throws IOException {
        MemoryStore store = new MemoryStore();
        state = new Catalog(store, store).state();
        state = create("disk", 64 * MIB, 512, null).applyTo(state);
        state = snapshot("disk@a").applyTo(state);
        state = new AccessChanges.PutHost(host("alice", List.of(IQN), List.of(), List.of()), false).applyTo(state);
    }

    private static CatalogChange create(String name, long size, int blockSize, String origin) {
        return new VolumeChanges.Create(name, Catalog.newWwid(), size, blockSize, false, origin, Placement.DEFAULT);
    }

    private static CatalogChange snapshot(String... names) {
        SortedMap<String, String> wwids = new TreeMap<>();
        List.of(names).forEach(name -> wwids.put(name, Catalog.newWwid()));
        return new VolumeChanges.Snapshot(wwids, 0);
    }

    private static CatalogChange grant(String volume, String host, Integer lun) {
        return new AccessChanges.AddGrant(volume, new Export.Grant(host, false), null, lun);
    }

    private static Host host(String name, List<String> iqns, List<String> srpPortIds, List<String> networks) {
        return Host.of(name, iqns, srpPortIds, networks, null, List.of(), null);
    }

    private void assertRefused(CatalogChange change, CatalogException.Kind kind, String message) {
        assertRefused(() -> change.applyTo(state), kind, message);
    }

    private static void assertRefused(ThrowingCallable attempt, CatalogException.Kind kind, String message) {
        assertThatThrownBy(attempt).isInstanceOfSatisfying(CatalogException.class, refusal -> {
            assertThat(refusal.kind()).isEqualTo(kind);
            assertThat(refusal.getMessage()).contains(message).hasLineCount(1);
        });
    }

    @Test
    void aVolumeNeedsAFreeNameAndAPossibleGeometry() {
        assertRefused(create("disk", 2 * MIB, 512, null), CONFLICT, "already exists");
        assertRefused(create("../b", MIB, 512, null), INVALID, "not a valid volume name");
        assertRefused(create("b", 1L << 51, 512, null), INVALID, "to 1 PiB");
        assertRefused(create("b", MIB, 1024, null), INVALID, "512 or 4096");
    }

    @Test
    void aCloneNeedsAnOriginThatFitsIntoIt() {
        assertRefused(create("b", 64 * MIB, 512, "dusk"), NOT_FOUND, "no volume");
        assertRefused(create("b", MIB, 512, "disk@a"), INVALID, "at least its size");
    }

    @Test
    void aSnapshotNeedsItsVolumeAndAFreeName() {
        assertRefused(snapshot("disk"), INVALID, "VOLUME@SNAPSHOT");
        assertRefused(snapshot("disk@a"), CONFLICT, "already exists");
        assertRefused(snapshot("disk@a@b"), INVALID, "not a valid snapshot name");
        assertRefused(snapshot("disk@b", "nothing@b"), NOT_FOUND, "no volume 'nothing'");
        assertRefused(new VolumeChanges.RollBack("disk@z", null), NOT_FOUND, "no snapshot");
    }

    @Test
    void whatDestroysDataNeedsForce() {
        assertRefused(new VolumeChanges.Resize("disk", MIB, false), NEEDS_FORCE, "destroys what lies beyond");
        assertRefused(new VolumeChanges.Delete("disk", false), NEEDS_FORCE, "has snapshots");
    }

    @Test
    void aSnapshotCannotBeResized() {
        assertRefused(new VolumeChanges.Resize("disk@a", 1024 * MIB, false), INVALID, "not a valid volume name");
    }

    @Test
    void limitsHaveTheirRanges() {
        assertRefused(new VolumeChanges.Limit("disk", 3L, null), INVALID, "at least 10 IOPS");
        assertRefused(new VolumeChanges.LimitSpace(null, 0), INVALID, "1 to 100");
    }

    @Test
    void anExportNeedsItsVolumeItsHostAndAPossibleLun() {
        assertRefused(grant("nothing", null, null), NOT_FOUND, "no volume");
        assertRefused(grant("disk", "nobody", null), NOT_FOUND, "no host");
        assertRefused(grant("disk", null, 256), INVALID, "from 0 to 255");
    }

    @Test
    void aHostNeedsAWellFormedIdentityOfItsOwn() {
        List<String> none = List.of();
        assertRefused(() -> host("a", none, none, none), INVALID, "at least one");
        assertRefused(() -> host("a", List.of("host1"), none, none), INVALID, "not an iSCSI name");
        assertRefused(() -> host("a", none, none, List.of("10.0.0.0/33")), INVALID, "not a network");
        assertRefused(() -> host("a", none, List.of("12"), none), INVALID, "32 hex digits");
        assertRefused(
                new AccessChanges.PutHost(host("a", List.of(IQN), none, none), false),
                CONFLICT,
                "already has that IQN");
    }
}
