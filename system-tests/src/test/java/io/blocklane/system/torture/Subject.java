package io.blocklane.system.torture;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Two volumes under torture: number 0 is durable and number 1 write-back. */
interface Subject {
    int SIZE = 4 << 20;
    List<Integer> VOLUMES = List.of(0, 1);
    int WRITE_BACK = 1;

    void create() throws IOException;

    byte[] content(int volume) throws IOException;

    byte[] content(int volume, int snapshot) throws IOException;

    CompletableFuture<Void> change(int volume, int offset, ByteBuffer data, boolean discard);

    void flush(int volume) throws IOException;

    /** Of both volumes, in place of any earlier one of that number. */
    void snapshot(int number) throws IOException;
}
