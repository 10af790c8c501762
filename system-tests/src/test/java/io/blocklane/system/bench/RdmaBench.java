package io.blocklane.system.bench;

import io.blocklane.internal.api.Api;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import io.blocklane.system.lab.Lab;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/**
 * SRP and iSER beside LIO or, with the argument {@code nvme}, NVMe/RDMA beside nvmet, in the lab. Both keep their data
 * on tmpfs, with a write-back cache.
 */
public final class RdmaBench {
    private static final String SIZE = "128M";
    private static final int WARM_UP_SECONDS = 25;

    private RdmaBench() {}

    public static void main(String[] arguments) throws IOException {

        // Emulation allows one compiler tier only. Here that is the optimising one, whose code a warm server runs.
        String options = System.getenv("BLOCKLANE_JAVA_OPTS")
                .replace("-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation -XX:CompileThreshold=1000");
        // Emulated CRC instructions take twice as long as the JDK's tables. The checksums stay on.
        options += " -XX:-UseCRC32CIntrinsics -XX:-UseCRC32Intrinsics";
        try (ServerProcess server = new ServerProcess(
                List.of("env", "BLOCKLANE_JAVA_OPTS=" + options),
                Path.of("/dev/shm/blocklane"),
                "--listen=" + Lab.ADDRESS)) {
            Api.ExportView export = server.cli.serve("disk", "--size " + SIZE + " --write-back");
            if (List.of(arguments).contains("nvme")) {
                compareNvme(export);
                return;
            }
            Shell.run("truncate -s $2 $1; serve_lio_srp $1 5600; serve_lio_iscsi $1 3261", "/dev/shm/lio", SIZE);
            compare(
                    "SRP",
                    "LIO",
                    Shell.run(
                            "attach_srp 5555 $1 $2",
                            export.srp().idExt(),
                            export.srp().iocGuid()),
                    Shell.run("attach_srp 5600 $(lio_srp_guid) $(lio_srp_guid)"));
            Shell.run("detach_srp");
            compare(
                    "iSER",
                    "LIO",
                    Shell.run("attach_iscsi iser 3260 $1 2>/dev/null", export.iqn()),
                    Shell.run("attach_iscsi iser 3261 $PEER_IQN 2>/dev/null"));
            Shell.run("detach_iscsi");
        }
    }

    private static void compareNvme(Api.ExportView export) {
        Shell.run("truncate -s $2 $1; serve_nvmet $1 rdma 4431", "/dev/shm/nvmet", SIZE);
        // An emulated compiler can hold the server up for longer than the usual keep-alive timeout.
        String attach = " --keep-alive-tmo=60 2>/dev/null";
        compare(
                "NVMe/RDMA",
                "nvmet",
                Shell.run("attach_nvme rdma 4420 $1" + attach, export.nqn()),
                Shell.run("attach_nvme rdma 4431 $PEER_NQN" + attach));
        Shell.run("detach_nvme");
    }

    private static void compare(String transport, String peerName, String own, String peer) {
        System.out.println("\n" + transport + ", on emulated Soft-RoCE. CPU is the whole guest's, less fio's.");
        // The compiler is emulated too, and small writes take it about half a minute.
        Job.STANDARD.forEach(job -> Client.FIO.run(own, job, WARM_UP_SECONDS, 0));
        DeviceBench.compare(List.of(Target.ofWholeMachine("Blocklane", own), Target.ofWholeMachine(peerName, peer)));
    }
}
