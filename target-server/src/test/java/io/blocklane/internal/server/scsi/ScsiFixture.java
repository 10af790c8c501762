package io.blocklane.internal.server.scsi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.catalog.AccessChanges;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.catalog.Host;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.export.Destination;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.Lane;
import io.blocklane.internal.server.export.Lanes;
import io.blocklane.internal.server.export.LoginRefusedException;
import io.blocklane.internal.server.export.MemoryStore;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.export.reservation.LocalReservations;
import io.blocklane.internal.server.scsi.command.Dispatcher;
import io.blocklane.internal.server.scsi.core.ScsiCore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** The real catalog, exports and SCSI layers over volumes in memory. The volume "disk" is exported to any host. */
abstract class ScsiFixture {
    static final byte[] SECTOR = noise(1, 512);

    final MemoryStore store = new MemoryStore();
    Catalog catalog;
    ScsiCore core;

    private final Queue<Runnable> poller = new ConcurrentLinkedQueue<>();

    @BeforeEach
    void start() throws IOException {
        catalog = new Catalog(store, store);
        core = new ScsiCore(
                new Exports(
                        catalog,
                        new LocalReservations(store),
                        new Lanes(List.of(new Lane(Lane.DEFAULT, 100, 0), new Lane("bulk", 1, 0))),
                        2),
                new Dispatcher());
        createVolume("disk");
        grant("disk", null, false, null);
    }

    @AfterEach
    void stop() {
        core.exports().close();
    }

    static byte[] noise(long seed, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    static String iqn(String host) {
        return "iqn.2026-12.test:" + host;
    }

    /** A change waits for the hosts' commands, so the test's thread has to go on polling meanwhile. */
    void apply(CatalogChange change) {
        CompletableFuture<Boolean> done = CompletableFuture.supplyAsync(() -> {
            try {
                return catalog.apply(change);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        new DirectHost(poller).runUntil(done::isDone);
        done.join();
    }

    void createVolume(String name) {
        apply(new VolumeChanges.Create(name, Catalog.newWwid(), 64 << 20, 512, true, null, Placement.DEFAULT));
    }

    void createHost(String name) {
        apply(new AccessChanges.PutHost(
                Host.of(name, List.of(iqn(name)), List.of(), List.of(), null, List.of(), null), false));
    }

    /** @param host null for any */
    void grant(String volume, String host, boolean readOnly, String target) {
        apply(new AccessChanges.AddGrant(volume, new Export.Grant(host, readOnly), target, null));
    }

    String wwid(String volume) {
        return catalog.state().volume(volume).wwid();
    }

    long liveBytes(String volume) {
        return store.space(catalog.state().volume(volume).id(), List.of()).live();
    }

    DirectHost login(String host) throws LoginRefusedException {
        return login(host, 1, "disk");
    }

    /** It also takes the unit attention that every new nexus has. */
    DirectHost login(String name, long isid, String volume) throws LoginRefusedException {
        DirectHost host = new DirectHost(poller);
        Destination target = core.exports()
                .find(catalog.state().exports().get(volume).target())
                .orElseThrow();
        core.login(
                new Initiator.Iscsi(iqn(name), isid, InetAddress.getLoopbackAddress(), null),
                target,
                Transport.ISCSI,
                host.tasks,
                true);
        assertThat(host.run(Cdb.of(Opcode.TEST_UNIT_READY)).sense()).isEqualTo(Sense.POWER_ON_OR_RESET_OCCURRED.data());
        return host;
    }
}
