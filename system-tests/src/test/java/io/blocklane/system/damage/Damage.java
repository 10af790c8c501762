package io.blocklane.system.damage;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;

/** What happens to one file or folder. */
sealed interface Damage {
    void inflict(Path file) throws IOException;

    record Delete() implements Damage {
        @Override
        public void inflict(Path file) throws IOException {
            Trees.delete(file);
        }

        @Override
        public String toString() {
            return "deleted";
        }
    }

    record Truncate(long length) implements Damage {
        @Override
        public void inflict(Path file) throws IOException {
            try (RandomAccessFile open = new RandomAccessFile(file.toFile(), "rw")) {
                open.setLength(length);
            }
        }

        @Override
        public String toString() {
            return "truncated-" + length;
        }
    }

    record Revert(int generation, Path olderCopy) implements Damage {
        @Override
        public void inflict(Path file) throws IOException {
            Trees.delete(file);
            Trees.copy(olderCopy, file);
        }

        @Override
        public String toString() {
            return "older-" + generation;
        }
    }

    record Flip(int offset, int bit) implements Damage {
        @Override
        public void inflict(Path file) throws IOException {
            byte[] bytes = Files.readAllBytes(file);
            bytes[offset] ^= (byte) (1 << bit);
            Files.write(file, bytes);
        }

        @Override
        public String toString() {
            return "flipped-" + offset + "." + bit;
        }
    }
}
