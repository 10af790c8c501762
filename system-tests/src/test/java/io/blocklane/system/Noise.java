package io.blocklane.system;

import io.blocklane.client.IoBuffer;
import io.blocklane.client.Mount;
import java.util.SplittableRandom;

/** Repeatable incompressible data. */
public final class Noise {
    private Noise() {}

    public static byte[] bytes(long seed, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    public static byte[] read(Mount mount, long offset, int length) {
        try (IoBuffer buffer = mount.allocate(length)) {
            mount.readAsync(offset, buffer).join();
            byte[] bytes = new byte[length];
            buffer.bytes().get(0, bytes);
            return bytes;
        }
    }

    public static void write(Mount mount, long offset, byte[] bytes) {
        try (IoBuffer buffer = mount.allocate(bytes.length)) {
            buffer.bytes().put(0, bytes);
            mount.writeAsync(offset, buffer).join();
        }
    }
}
