package io.blocklane.internal.server.backup;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/** Writes a backup stream. */
public final class BackupWriter implements ExtentSink {
    static final ObjectMapper JSON = new ObjectMapper();

    private final OutputStream out;
    private final BackupRecord record = new BackupRecord();

    public BackupWriter(OutputStream out, BackupHeader header) throws IOException {
        this.out = out;
        out.write(BackupRecord.MAGIC.getBytes(US_ASCII));
        write(BackupRecord.HEADER, 0, ByteBuffer.wrap(JSON.writeValueAsBytes(header)));
    }

    private void write(byte kind, long offset, ByteBuffer payload) throws IOException {
        record.write(out, kind, offset, payload.remaining(), payload);
    }

    @Override
    public void data(long offset, ByteBuffer bytes) throws IOException {
        write(BackupRecord.DATA, offset, bytes);
    }

    @Override
    public void hole(long offset, int length) throws IOException {
        record.write(out, BackupRecord.HOLE, offset, length, ByteBuffer.allocate(0));
        if (length == 0) {
            out.flush();
        }
    }

    @Override
    public void end() throws IOException {
        write(BackupRecord.END, 0, ByteBuffer.allocate(0));
        out.flush();
    }

    /** Ends the stream with a failure record, in place of {@link #end}. */
    public void fail(String reason) throws IOException {
        write(BackupRecord.FAILURE, 0, UTF_8.encode(reason));
        out.flush();
    }
}
