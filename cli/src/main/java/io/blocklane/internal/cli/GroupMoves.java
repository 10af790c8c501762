package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.Api.VolumeView;
import io.blocklane.internal.api.DriveApi;
import io.blocklane.internal.cli.common.Progress;
import io.blocklane.internal.server.common.Debounce;
import io.blocklane.internal.server.common.SystemClock;
import java.io.IOException;
import java.time.Duration;

/**
 * Changes the group or the replicas of a cluster's volume, and waits for the copy.
 *
 * @param path the volume's path in the API
 */
record GroupMoves(AdminClient client, String path, Output output, CopyOptions options) {
    private static final long POLL_MILLIS = 250;

    /** A node that restarts, or a group that elects a leader, does not end the wait. */
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    VolumeView fetch() throws IOException {
        return client.get(path, VolumeView.class);
    }

    VolumeView cancel() throws IOException {
        VolumeView volume = fetch();
        Api.MoveView move = volume.move();
        if (move == null || move.group() == volume.group()) {
            throw new ExitStatus.Failure(
                    ExitStatus.CONFLICT,
                    "'" + volume.name() + "' is not moving to another group, and is in group " + volume.group());
        }
        client.delete(path + "/move");
        return fetch();
    }

    /** @throws IOException once the copy has a lasting problem. The cluster keeps trying */
    VolumeView run(Api.NewMove request) throws IOException, InterruptedException {
        VolumeView volume = client.put(path + "/move", request, VolumeView.class);
        Api.MoveView begun = volume.move();
        if (begun == null || options.noWait) {
            return volume;
        }
        Debounce stuck = new Debounce(SystemClock.INSTANCE);
        try (Progress line = output.progress()) {
            for (Api.MoveView move = begun; move != null; move = volume.move()) {
                if (stuck.isTrueFor(move.problem() != null, PATIENCE)) {
                    throw new IOException("the copy of '" + volume.name() + "' cannot finish now, because "
                            + move.problem() + ". The cluster keeps trying");
                }
                DriveApi.Progress progress = move.progress();
                line.show(
                        progress == null ? 0 : (double) progress.bytes() / Math.max(1, progress.total()),
                        volume.name() + ": " + describe(volume, move));
                Thread.sleep(POLL_MILLIS);
                volume = fetch();
            }
        }
        if (volume.group() != begun.group() || volume.replicas() != begun.replicas()) {
            throw new IOException("another command has cancelled or changed the move of '" + volume.name() + "'");
        }
        return volume;
    }

    static String describe(VolumeView volume, Api.MoveView move) {
        return (move.group() == volume.group() ? "its nodes are changing" : "moving to group " + move.group())
                + (move.progress() == null ? "" : ", " + CopyOptions.describe(move.progress()))
                + (move.problem() == null ? "" : "; " + move.problem());
    }
}
