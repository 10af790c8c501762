package io.blocklane.internal.server.backup;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.server.catalog.Names;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.Optional;

/**
 * Reads a backup stream, and passes on only records that it has validated. Any defect in the stream raises a
 * {@link MalformedException}.
 */
public final class BackupReader implements ExtentSink.Source {
    private final DataInputStream in;
    private final BackupRecord record = new BackupRecord();
    private final BackupHeader header;
    private long position = BackupRecord.MAGIC.length();

    public BackupReader(InputStream stream) throws IOException {
        in = new DataInputStream(new BufferedInputStream(stream));
        if (!Arrays.equals(in.readNBytes(BackupRecord.MAGIC.length()), BackupRecord.MAGIC.getBytes(US_ASCII))) {
            throw new MalformedException(
                    "this is not a Blocklane backup of format 1: a compressed one has to be unpacked, and a raw image imported");
        }
        next();
        try {
            header = Optional.ofNullable(BackupWriter.JSON.readValue(
                            UTF_8.decode(record.payload()).toString(), BackupHeader.class))
                    .orElseThrow(this::damaged);
        } catch (JsonProcessingException e) {
            throw damaged();
        }
    }

    public BackupHeader header() {
        return header;
    }

    private void next() throws IOException {
        try {
            int length = record.read(in);
            if (length == 0) {
                throw damaged();
            }
            position += length;
        } catch (EOFException e) {
            throw new MalformedException("the backup is cut off after byte " + position);
        }
    }

    private MalformedException damaged() {
        return new MalformedException("the backup is damaged after byte " + position);
    }

    @Override
    public void copyTo(ExtentSink sink) throws IOException {
        long covered = 0;
        for (next(); record.kind() != BackupRecord.END; next()) {
            if (record.kind() == BackupRecord.FAILURE) {
                throw new MalformedException("the backup is unfinished: "
                        + Names.quote(UTF_8.decode(record.payload()).toString()));
            }
            if ((record.kind() != BackupRecord.DATA && record.kind() != BackupRecord.HOLE)
                    || record.offset() < covered
                    || record.offset() > header.size() - record.length()) {
                throw damaged();
            }
            covered = record.offset() + record.length();
            if (record.kind() == BackupRecord.DATA) {
                sink.data(record.offset(), record.payload());
            } else {
                sink.hole(record.offset(), record.length());
            }
        }
        if (in.read() >= 0) {
            throw new MalformedException("something follows the backup's end: restore each one by itself");
        }
        sink.end();
    }
}
