package io.blocklane.system.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.system.Shell;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.stream.Stream;

/** fio on block devices that the kernel's initiators have attached. */
public final class DeviceBench {
    private static final int SECONDS = 3;

    private DeviceBench() {}

    /** The arguments are the devices, Blocklane's first. */
    public static void main(String[] devices) {
        compare(Stream.of(devices)
                .map(device -> Target.elsewhere(device, device))
                .toList());
    }

    static void compare(List<Target> targets) {
        for (Target target : targets) {
            Shell.run("test -b \"$1\"", target.address());
            assertThat(Shell.run("wipefs --no-act \"$1\"", target.address()))
                    .as("the signatures on %s, which would be overwritten", target.address())
                    .isEmpty();
        }
        targets.forEach(target -> fill(target.address()));
        new Comparison(Comparison.byFio(Job.STANDARD), targets).warmUp(SECONDS).run(SECONDS);
    }

    /** Not through {@link Shell#run}, whose patience a real disk could outlast. */
    private static void fill(String device) {
        try {
            Process fio = Shell.builder(List.of(
                            "fio",
                            "--name=fill",
                            "--filename=" + device,
                            "--direct=1",
                            "--ioengine=libaio",
                            "--rw=write",
                            "--bs=512k",
                            "--iodepth=4",
                            "--refill_buffers"))
                    .start();
            String output = new String(fio.getInputStream().readAllBytes(), UTF_8);
            assertThat(fio.onExit().join().exitValue()).as(output).isZero();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
