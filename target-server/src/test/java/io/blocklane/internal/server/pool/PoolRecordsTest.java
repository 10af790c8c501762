package io.blocklane.internal.server.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.io.Router;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.PoolOpener;
import io.blocklane.internal.server.pool.state.PoolOptions;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.pool.state.PoolSurvey;
import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PoolRecordsTest {
    @Test
    void aCommitThatHasReachedNoDriveDoesNotMakeThemAllLookOutdated(@TempDir Path directory) throws IOException {
        SimulatedMachine machine = new SimulatedMachine(directory, new HashMap<>());
        PoolOptions options = machine.options();
        try (Pool pool = new Pool(options)) {
            pool.add("b", machine.pathOf("b"));
        }
        PoolState state = new PoolOpener(options, PoolSurvey.find(options).orElseThrow()).open(new Router(), null);
        machine.crashNow();
        assertThatThrownBy(() -> state.records().commit(List.of())).isInstanceOf(IOException.class);
        assertThatThrownBy(state.records()::seal).isInstanceOf(IOException.class);
        state.openDrives().forEach(drive -> drive.lose().join());
        machine.reboot(new Random(1), true, List.of());

        try (Pool pool = new Pool(options)) {
            assertThat(pool.directories()).hasSize(2);
        }
    }

    @Test
    void halfOfTheDrivesDoNotGoOnIfAnOutdatedWitnessMayBeLeft(@TempDir Path directory) throws IOException {
        SimulatedMachine machine = new SimulatedMachine(directory, new HashMap<>());
        try (Pool pool = new Pool(machine.options())) {
            pool.add("b", machine.pathOf("b"));
            // The witness can be neither found nor deleted, and is still there when its file system recovers.
            Path witness = machine.options().witnessDirectory();
            Files.move(witness, directory.resolve("unreachable"));
            Files.createFile(witness);
            machine.unplugAfter(Drives.FIRST, 0);

            assertThatThrownBy(() -> pool.commit(List.of())).hasMessageContaining("witness");
        }
    }

    @Test
    void aNewDriveThatOpensTooLateIsClosedAgain(@TempDir Path directory) throws IOException {
        SimulatedMachine machine = new SimulatedMachine(directory, new HashMap<>());
        CompletableFuture<Boolean> recovery = new CompletableFuture<>();
        machine.disk("b").beforeMetadataRead = recovery::join;
        try (Pool pool = new Pool(machine.options(Duration.ofMillis(50)))) {
            assertThatThrownBy(() -> pool.add("b", machine.pathOf("b"))).hasMessageContaining("has not answered");
            recovery.complete(true);

            await().until(() -> machine.hasOpened("b") && machine.isClosed("b"));
        }
    }

    @Test
    void aMirrorGetsNoThirdCurrentCopyWhenTheOneThatStaysHasJustFailed(@TempDir Path directory) throws IOException {
        SimulatedMachine machine = new SimulatedMachine(directory, new HashMap<>());
        PoolOptions options = machine.options();
        try (Pool pool = new Pool(options)) {
            pool.add("b", machine.pathOf("b"));
            pool.add("c", machine.pathOf("c"));
            pool.apply(new StoreChange.Create(
                    new VolumeSpec(1, 1 << 20, 512, false), new DriveChoice(List.of(Drives.FIRST, "b"), 2, 0)));
        }
        PoolState state = new PoolOpener(options, PoolSurvey.find(options).orElseThrow()).open(new Router(), null);
        Function<String, OpenDrive> drive =
                name -> state.drive(state.layout().driveNamed(name).id()).orElseThrow();
        String source = drive.apply(Drives.FIRST).id();
        OpenDrive target = drive.apply("c");
        state.edit(1, editor -> {
            editor.want(List.of(drive.apply("b").id(), target.id()));
            editor.changeBaseline(target.id(), none -> new VolumeSet.Baseline(Map.of(source, 0L), Set.of(1L), 1));
        });
        state.beginJoining(1, target);
        drive.apply("b").isolate();

        assertThat(state.promote(1, target, source)).isFalse();
        state.excludeUnreachable();
        assertThat(state.promote(1, target, source)).isTrue();
        state.openDrives().forEach(open -> open.lose().join());
    }
}
