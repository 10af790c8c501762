package io.blocklane.internal.server;

import io.blocklane.internal.server.admin.Portal;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.net.rdma.RdmaService;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.LocalAddresses;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The listeners of one RDMA transport. Devices can appear and disappear while the server runs, so {@link #reconcile} is
 * called periodically to close dead listeners and open missing ones. This class is not thread-safe.
 */
final class RdmaListeners implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaListeners.class);

    /** @param onIwarp the fallback port for an iWARP device, where a TCP listener may already hold {@code first} */
    record Ports(int first, OptionalInt onIwarp) {}

    /**
     * The listener may use any address, but no RDMA device has one yet. At boot, DHCP may assign an address only after
     * the server has started.
     */
    static final class NoAddressYet extends RdmaException {
        NoAddressYet() {
            super("no RDMA device has an IP address: give its interface one");
        }
    }

    /** The device through which hosts reach a configured address. */
    private record Route(InetAddress address, Fabric.DeviceType type) {}

    private record Bound(Fabric.Listener listener, Route route, Portal portal) {}

    private final Transport transport;
    private final RdmaService service;
    private final RdmaService.Protocol protocol;
    private final List<InetAddress> hosts;
    private final Ports ports;
    private final Map<InetAddress, Bound> bound = new HashMap<>();
    /**
     * The latest portal of each address that has ever had a listener. A reopened listener keeps its port, because hosts
     * reconnect to that port.
     */
    private final Map<InetAddress, Portal> known = new LinkedHashMap<>();

    RdmaListeners(
            Transport transport,
            RdmaService service,
            RdmaService.Protocol protocol,
            List<InetAddress> hosts,
            Ports ports) {
        this.transport = transport;
        this.service = service;
        this.protocol = protocol;
        this.hosts = hosts;
        this.ports = ports;
    }

    /** Closes stale listeners and opens missing ones. Returns a failure for each address that still has no listener. */
    List<RdmaException> reconcile() throws IOException {
        Map<InetAddress, Optional<Route>> wanted = wanted();
        known.keySet().retainAll(wanted.keySet());
        for (InetAddress host : List.copyOf(bound.keySet())) {
            closeIfStale(host, wanted.getOrDefault(host, Optional.empty()));
        }
        List<RdmaException> failures = new ArrayList<>();
        wanted.forEach((host, route) -> {
            try {
                if (!bound.containsKey(host)) {
                    open(host, route.orElseThrow(() -> noDevice(host)));
                }
            } catch (RdmaException e) {
                failures.add(e);
            }
        });
        return failures;
    }

    /**
     * The addresses that should have a listener, each with its route if it has one.
     *
     * <p>RDMA has no loopback device. The kernel treats a loopback address as a wildcard, and no other address can be
     * bound beside a wildcard. Local initiators can use any other address, so loopback gets a listener only until
     * another address has a device.
     */
    private Map<InetAddress, Optional<Route>> wanted() throws SocketException {
        Map<InetAddress, Optional<Route>> wanted = new LinkedHashMap<>();
        for (InetAddress host : hosts) {
            if (!host.isLoopbackAddress()) {
                wanted.put(host, routeTo(host));
            }
        }
        Optional<InetAddress> loopback =
                hosts.stream().filter(InetAddress::isLoopbackAddress).findFirst();
        if (loopback.isPresent()
                && wanted.entrySet().stream()
                        .noneMatch(other -> other.getValue().isPresent() || known.containsKey(other.getKey()))) {
            wanted.put(loopback.get(), routeTo(loopback.get()));
        }
        return wanted;
    }

    private Optional<Route> routeTo(InetAddress host) throws SocketException {
        Stream<InetAddress> candidates =
                isWildcard(host) ? Stream.concat(LocalAddresses.routable().stream(), Stream.of(host)) : Stream.of(host);
        return candidates
                .flatMap(address -> service.fabric().deviceAt(address).map(type -> new Route(address, type)).stream())
                .findFirst();
    }

    private static boolean isWildcard(InetAddress host) {
        return host.isLoopbackAddress() || host.isAnyLocalAddress();
    }

    private static RdmaException noDevice(InetAddress host) {
        return isWildcard(host)
                ? new NoAddressYet()
                : new RdmaException.Unavailable("no RDMA device has the address " + host.getHostAddress()
                        + ": listen on the address of an RDMA interface");
    }

    private void closeIfStale(InetAddress host, Optional<Route> route) {
        Bound old = bound.get(host);
        if (old == null || (!old.listener().lost().isDone() && route.equals(Optional.of(old.route())))) {
            return;
        }
        bound.remove(host);
        old.listener().close();
        if (known.containsKey(host)) {
            LOG.warn(
                    "Stopped listening on {}, since {}",
                    old.portal(),
                    old.listener().lost().getNow("its address is no longer that of an RDMA device"));
        }
    }

    private void open(InetAddress host, Route route) throws RdmaException {
        Portal earlier = known.get(host);
        Fabric.Listener listener;
        try {
            int port = earlier == null ? ports.first() : earlier.address().getPort();
            listener = service.listen(new InetSocketAddress(host, port), protocol);
        } catch (RdmaException.InUse e) {
            if (route.type() != Fabric.DeviceType.IWARP || ports.onIwarp().isEmpty()) {
                throw e;
            }
            listener =
                    service.listen(new InetSocketAddress(host, ports.onIwarp().getAsInt()), protocol);
        }
        Portal portal = new Portal(
                transport,
                new InetSocketAddress(route.address(), listener.address().getPort()),
                host.isLoopbackAddress(),
                earlier == null ? known.size() : earlier.number());
        bound.put(host, new Bound(listener, route, portal));
        known.put(host, portal);
    }

    /** The portals that are listening, in the order of the configuration. */
    List<Portal> portals() {
        return hosts.stream()
                .flatMap(host -> Stream.ofNullable(bound.get(host)))
                .map(Bound::portal)
                .toList();
    }

    /** The portals that had a listener earlier and have none now. */
    List<Portal> lostPortals() {
        return known.entrySet().stream()
                .filter(portal -> !bound.containsKey(portal.getKey()))
                .map(Map.Entry::getValue)
                .toList();
    }

    @Override
    public void close() {
        bound.values().forEach(one -> one.listener().close());
        bound.clear();
    }
}
