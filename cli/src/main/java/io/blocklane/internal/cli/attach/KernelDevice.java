package io.blocklane.internal.cli.attach;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.os.NbdNetlink;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A {@code /dev/nbdN} that is connected to our socket, by nbd-client(8). */
record KernelDevice(Path path) implements Closeable {
    private static final Pattern CONNECTED = Pattern.compile("Connected (/dev/nbd\\d+)");

    /**
     * @param wanted the device to use, or null for any free device
     */
    static KernelDevice connect(Path socket, @Nullable Path wanted, int blockSize) throws IOException {
        if (!Files.exists(Path.of("/sys/module/nbd"))) {
            throw new IOException("the kernel has no NBD driver loaded: run `modprobe nbd` as root");
        }
        String output = nbdClient(Stream.concat(
                Stream.of("-unix", socket.toAbsolutePath().toString(), "-block-size", Integer.toString(blockSize)),
                Stream.ofNullable(wanted).map(device -> device.toAbsolutePath().toString())));
        Matcher device = CONNECTED.matcher(output);
        if (!device.find()) {
            throw new IOException("nbd-client named no device: " + output);
        }
        return new KernelDevice(Path.of(device.group(1)));
    }

    private static String nbdClient(Stream<String> arguments) throws IOException {
        Process process;
        try {
            process = new ProcessBuilder(
                            Stream.concat(Stream.of("nbd-client"), arguments).toList())
                    .redirectErrorStream(true)
                    .start();
        } catch (IOException e) {
            throw new IOException("nbd-client is missing: install it, and run this as root", e);
        }
        String output = process.inputReader(UTF_8)
                .lines()
                .collect(Collectors.joining(" "))
                .strip();
        if (process.onExit().join().exitValue() != 0) {
            throw new IOException("nbd-client, which needs root and a free device, failed: " + output);
        }
        return output;
    }

    void resize(long size) throws IOException {
        NbdNetlink.resize(Integer.parseInt(path.toString().replaceAll("\\D", "")), size);
    }

    /** Flushes the kernel's cache of the device, and then disconnects it. */
    @Override
    public void close() throws IOException {
        try (FileChannel device = FileChannel.open(path)) {
            device.force(true);
        } finally {
            nbdClient(Stream.of("-disconnect", path.toString()));
        }
    }
}
