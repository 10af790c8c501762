package io.blocklane.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.cli.common.Progress;
import io.blocklane.internal.server.backup.BackupHeader;
import io.blocklane.internal.server.backup.BackupReader;
import io.blocklane.internal.server.backup.BackupWriter;
import io.blocklane.internal.server.backup.ExtentSink;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Transfers a volume's content to or from the server as a backup stream, and shows the progress. */
record Transfers(AdminClient server, Output output) {
    interface SinkFactory {
        ExtentSink open(BackupHeader header) throws IOException;
    }

    void download(String name, @Nullable String since, SinkFactory sinks) throws IOException {
        try (InputStream body =
                server.download(path(name) + (since == null ? "" : "?since=" + URLEncoder.encode(since, UTF_8)))) {
            BackupReader reader = new BackupReader(body);
            copy(output, reader.header(), reader, sinks.open(reader.header()));
        }
    }

    Api.VolumeView upload(
            String name, BackupHeader header, boolean force, PlacementOptions placement, ExtentSink.Source content)
            throws IOException {
        String query = "?force=" + force + placement.asQuery();
        askFirst(name, query, header);
        return server.upload(
                path(name) + query,
                body -> copy(output, header, content, new BackupWriter(body, header)),
                Api.VolumeView.class);
    }

    /** Uploads a raw image of unknown length. The size in the header is only the volume's minimum size. */
    Api.VolumeView uploadStream(
            String name, BackupHeader header, boolean force, PlacementOptions placement, PipedImage image)
            throws IOException {
        String query = "?force=" + force + placement.asQuery();
        askFirst(name, query, header);
        return server.upload(
                "/volumes" + AdminClient.segment(name) + "/image" + query + "&block_size=" + header.blockSize()
                        + "&write_back=" + header.writeBack(),
                image,
                Api.VolumeView.class);
    }

    /**
     * Does a dry run with an empty backup. The response to an upload is read only after the whole body is sent, so a
     * refusal would otherwise come only at the end.
     */
    private void askFirst(String name, String query, BackupHeader header) throws IOException {
        server.upload(path(name) + query + "&dry_run=true", body -> new BackupWriter(body, header).end(), Object.class);
    }

    private static String path(String name) {
        return "/volumes" + AdminClient.segment(name) + "/backup";
    }

    static void copy(Output output, BackupHeader header, ExtentSink.Source from, ExtentSink to) throws IOException {
        try (Progress progress = output.progress()) {
            from.copyTo(new ExtentSink() {
                private long moved;

                @Override
                public void data(long offset, ByteBuffer bytes) throws IOException {
                    moved += bytes.remaining();
                    to.data(offset, bytes);
                    progress.moved(offset, header.size(), moved);
                }

                @Override
                public void hole(long offset, int length) throws IOException {
                    to.hole(offset, length);
                    progress.moved(offset, header.size(), moved);
                }

                @Override
                public void end() throws IOException {
                    to.end();
                }
            });
        }
    }
}
