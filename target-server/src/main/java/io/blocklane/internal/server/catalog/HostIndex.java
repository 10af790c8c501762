package io.blocklane.internal.server.catalog;

import io.blocklane.internal.proto.srp.PortId;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Indexes hosts by their IQNs, NQNs, SRP port ids and networks, to detect two hosts that one initiator would match. */
final class HostIndex {
    private final Map<String, Host> byIqn = new HashMap<>();
    private final Map<String, Host> byNqn = new HashMap<>();
    private final Map<String, Host> byPortId = new HashMap<>();
    /**
     * The Java client derives the GUID of its SRP port from its IQN, so an IQN also claims every port with that GUID.
     */
    private final Map<Long, Host> byGuidOfIqn = new HashMap<>();

    private final Map<Long, Host> byGuidOfPort = new HashMap<>();
    /** Only a host without names is recognized by its networks. */
    private final Map<Network.Range, Host> byNetwork = new HashMap<>();

    void add(Host host) {
        for (String iqn : host.iqns()) {
            byIqn.put(iqn, host);
            byGuidOfIqn.put(PortId.ofName(iqn).guid(), host);
        }
        for (String portId : host.srpPortIds()) {
            byPortId.put(portId, host);
            byGuidOfPort.put(guidOf(portId), host);
        }
        host.allNqns().forEach(nqn -> byNqn.put(nqn, host));
        ranges(host).forEach(range -> byNetwork.put(range, host));
    }

    /** Finds a host in the index that matches an initiator which {@code host} matches too. */
    Optional<Host> overlapping(Host host) {
        Stream<String> derivable = byGuidOfPort.isEmpty() ? Stream.empty() : host.iqns().stream();
        return Stream.of(
                        host.iqns().stream().map(byIqn::get),
                        host.allNqns().map(byNqn::get),
                        derivable.map(iqn -> byGuidOfPort.get(PortId.ofName(iqn).guid())),
                        host.srpPortIds().stream().map(byPortId::get),
                        host.srpPortIds().stream().map(portId -> byGuidOfIqn.get(guidOf(portId))),
                        ranges(host).map(byNetwork::get))
                .flatMap(found -> found)
                .filter(Objects::nonNull)
                .findFirst();
    }

    private static long guidOf(String portId) {
        return PortId.parse(portId).orElseThrow().guid();
    }

    private static Stream<Network.Range> ranges(Host host) {
        return host.hasNames()
                ? Stream.empty()
                : host.networks().stream().map(text -> Network.parse(text).range());
    }
}
