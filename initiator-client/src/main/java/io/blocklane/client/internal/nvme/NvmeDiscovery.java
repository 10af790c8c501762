package io.blocklane.client.internal.nvme;

import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.RefusedException;
import io.blocklane.client.internal.session.Settings;
import io.blocklane.client.internal.session.TargetUri;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.Identify;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.verbs.Fabric;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds the namespaces that an NVMe portal offers to this host. */
public final class NvmeDiscovery {
    /** More than a server with a subsystem for each of its volumes has, at the portals of all its nodes. */
    private static final int MAX_RECORDS = 1 << 17;

    private static final int MAX_ATTEMPTS = 8;

    private NvmeDiscovery() {}

    public static List<String> run(TargetUri portal, Settings settings, @Nullable Fabric fabric) throws IOException {
        Function<TargetUri, NvmeConnector> connector =
                uri -> new NvmeConnector(Login.fresh(uri, settings, null, 0), fabric);
        Collection<TargetUri> subsystems;
        try (AdminQueue discovery = new AdminQueue(connector.apply(portal.at(Nqn.DISCOVERY, 0)))) {
            subsystems = readLog(discovery, portal);
        }
        List<String> namespaces = new ArrayList<>();
        for (TargetUri subsystem : subsystems) {
            try (AdminQueue admin = new AdminQueue(connector.apply(subsystem))) {
                ByteBuffer list = admin.identify(Identify.ACTIVE_NAMESPACES, 0);
                IntStream.range(0, Identify.SIZE / Integer.BYTES)
                        .map(i -> Identify.listEntry(i).getInt(list))
                        .takeWhile(nsid -> nsid > 0)
                        .forEach(nsid -> namespaces.add(
                                subsystem.at(subsystem.target(), nsid).toString()));
            } catch (RefusedException e) {
                // Some targets list a name and then refuse the login.
            }
        }
        return namespaces;
    }

    /** The log is read in pieces, and again if it has changed meanwhile. */
    private static Collection<TargetUri> readLog(AdminQueue discovery, TargetUri portal) throws IOException {
        int size = LogPage.Discovery.RECORD_SIZE;
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            ByteBuffer header = discovery.log(LogPage.DISCOVERY, 0, 0, size);
            long records = LogPage.Discovery.RECORDS.get(header);
            if (records < 0 || records > MAX_RECORDS) {
                throw new MalformedException("the discovery log has more than " + MAX_RECORDS + " entries");
            }
            Map<String, TargetUri> subsystems = new LinkedHashMap<>();
            for (long index = 1; index <= records; index++) {
                discovery.keepAlive();
                subsystemIn(discovery.log(LogPage.DISCOVERY, 0, index * size, size), portal)
                        .ifPresent(found -> subsystems.merge(
                                found.target(), found, (first, next) -> first.port() == portal.port() ? first : next));
            }
            if (LogPage.Discovery.GENERATION.get(discovery.log(LogPage.DISCOVERY, 0, 0, size))
                    == LogPage.Discovery.GENERATION.get(header)) {
                return subsystems.values();
            }
        }
        throw new IOException("the discovery log keeps changing");
    }

    /** Only the port is taken from an entry. The host that the caller has named is known to be reachable. */
    private static Optional<TargetUri> subsystemIn(ByteBuffer entry, TargetUri portal) {
        String port = LogPage.Discovery.PORT.getText(entry);
        String nqn = LogPage.Discovery.SUBSYSTEM_NQN.getText(entry);
        return LogPage.Discovery.SUBSYSTEM_TYPE.get(entry) == LogPage.Discovery.NVM_SUBSYSTEM
                        && LogPage.Discovery.TRANSPORT.get(entry)
                                == (portal.isRdma() ? LogPage.Discovery.RDMA : LogPage.Discovery.TCP)
                        && port.matches("\\d{1,5}")
                        && Integer.parseInt(port) <= Character.MAX_VALUE
                        && nqn.matches("[!-.0-~]{1,223}")
                ? Optional.of(new TargetUri(portal.transport(), portal.host(), Integer.parseInt(port), nqn, 0))
                : Optional.empty();
    }
}
