package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.Volume;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What is wrong with a server's drives, by name: the drives, and the volumes that they put at risk. */
record DriveProblems(List<Drives.Status> drives, Map<String, Drives.Copies> volumes) {
    static DriveProblems of(DriveOperations operations) {
        List<Drives.Status> drives = operations.drives().list();
        // The health of a server with one drive is that of its store.
        return drives.size() > 1
                ? new DriveProblems(drives, operations.copiesByVolume())
                : new DriveProblems(List.of(), Map.of());
    }

    DriveProblems limitedTo(String volume) {
        Drives.Copies copies = volumes.get(volume);
        return new DriveProblems(List.of(), copies == null ? Map.of() : Map.of(volume, copies));
    }

    /** Who has the problem. Empty if nobody does, or if it is not a problem of drives. */
    List<String> subjectsOf(Api.ProblemCode code) {
        return switch (code) {
            case DRIVE_DOWN ->
                drives.stream()
                        .filter(drive -> drive.state() != Drives.State.ONLINE)
                        .map(drive -> drive.name() + " (" + drive.problem() + ")")
                        .toList();
            case DRIVE_FULL ->
                drives.stream()
                        .filter(drive -> drive.state() == Drives.State.ONLINE && !drive.draining())
                        .filter(drive ->
                                drive.space().warning() || drive.space().available() < Volume.MAX_TRANSFER)
                        .map(Drives.Status::name)
                        .toList();
            case VOLUME_DEGRADED -> volumesThatAre(Drives.Redundancy.DEGRADED);
            case VOLUME_OFFLINE -> volumesThatAre(Drives.Redundancy.OFFLINE);
            default -> List.of();
        };
    }

    private List<String> volumesThatAre(Drives.Redundancy redundancy) {
        return volumes.entrySet().stream()
                .filter(volume -> volume.getValue().redundancy() == redundancy)
                .map(Map.Entry::getKey)
                .toList();
    }

    Stream<String> warnings() {
        return drives.stream()
                .flatMap(drive -> drive.warnings().stream().map(warning -> "drive " + drive.name() + ": " + warning));
    }
}
