package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.proto.CsiNames;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.proto.srp.PortId;
import java.net.InetAddress;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A machine that may be given volumes. An initiator is this host if it has one of the names (or there are none), comes
 * from one of the networks (or there are none), and authenticates (if it has a secret for any protocol).
 *
 * <p>The groups and the fields for NVMe are not stored while they are unset, because nodes of the first feature level do not know
 * them.
 */
public record Host(
        @JsonProperty("name") String name,
        @JsonProperty("iqns") List<String> iqns,
        @JsonProperty("srpPortIds") List<String> srpPortIds,
        @JsonProperty("networks") List<String> networks,
        @JsonProperty("chap") @Nullable ChapCredentials chap,

        @JsonProperty("nqns") @JsonInclude(JsonInclude.Include.NON_EMPTY)
        List<String> nqns,

        @JsonProperty("dhchap") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
        DhchapKeys dhchap,

        @JsonProperty("groups") @JsonInclude(JsonInclude.Include.NON_EMPTY)
        List<String> groups) {
    private static final int MAX_ENTRIES = 64;

    public Host {
        nqns = Objects.requireNonNullElse(nqns, List.of());
        groups = Objects.requireNonNullElse(groups, List.of());
    }

    /** Checks what an administrator typed, and puts it in canonical form. */
    public static Host of(
            String name,
            List<String> iqns,
            List<String> srpPortIds,
            List<String> networks,
            @Nullable ChapCredentials chap,
            List<String> nqns,
            @Nullable DhchapKeys dhchap) {
        if (iqns.isEmpty() && nqns.isEmpty() && srpPortIds.isEmpty() && networks.isEmpty()) {
            throw CatalogException.invalid("a host needs at least one IQN, NQN, SRP port id or network");
        }
        return new Host(
                Names.check("host", name),
                canonical(iqns, Host::iqn),
                canonical(srpPortIds, Host::portId),
                canonical(networks, text -> Network.parse(text).toString()),
                chap,
                canonical(nqns, Host::nqn),
                dhchap,
                List.of());
    }

    /** A group of hosts has no record of its own. It consists of the hosts that name it. */
    public Host inGroups(List<String> names) {
        return new Host(
                name,
                iqns,
                srpPortIds,
                networks,
                chap,
                nqns,
                dhchap,
                canonical(names, group -> Names.check("host group", group)));
    }

    private static List<String> canonical(List<String> entries, UnaryOperator<String> form) {
        if (entries.size() > MAX_ENTRIES) {
            throw CatalogException.invalid(
                    "a host has at most " + MAX_ENTRIES + " each of IQNs, NQNs, SRP port ids, networks and groups");
        }
        return entries.stream()
                .map(entry -> form.apply(String.valueOf(entry).strip()))
                .distinct()
                .sorted()
                .toList();
    }

    /**
     * Extracts the IQN from pasted text. People often paste the whole {@code InitiatorName=} line of open-iscsi's file.
     */
    public static String iqnIn(String pasted) {
        return pasted.strip().replaceFirst("(?i)^InitiatorName\\s*=\\s*", "");
    }

    private static String iqn(String pasted) {
        String text = iqnIn(pasted);
        if (!Names.isIscsiName(text)) {
            throw CatalogException.invalid(
                    Names.quote(text) + " is not an iSCSI name: on Linux, it is in /etc/iscsi/initiatorname.iscsi");
        }
        return Names.fold(text);
    }

    private static String nqn(String text) {
        if (!Nqn.isValid(text)) {
            throw CatalogException.invalid(Names.quote(text) + " is not an NQN: on Linux, it is in /etc/nvme/hostnqn");
        }
        return Names.fold(text);
    }

    private static String portId(String text) {
        return PortId.parse(text)
                .map(PortId::toString)
                .orElseThrow(
                        () -> CatalogException.invalid(
                                Names.quote(text)
                                        + " is not an SRP port id: it has 32 hex digits, and the log names it when a login is refused"));
    }

    /** The names under which a volume can be granted to this host: its own, and those of its groups. */
    public Stream<String> grantees() {
        return Stream.concat(Stream.of(name), groups.stream().map(group -> Export.Grant.GROUP_MARK + group));
    }

    /** Whether the CSI driver has made this record for one attachment, whose name must not come back once it has ended. */
    boolean servesOneAttachment() {
        return !iqns.isEmpty() && iqns.stream().allMatch(iqn -> iqn.startsWith(CsiNames.IQN_PREFIX));
    }

    boolean hasNames() {
        return !iqns.isEmpty() || !srpPortIds.isEmpty() || !nqns.isEmpty();
    }

    public boolean mustAuthenticate() {
        return chap != null || dhchap != null;
    }

    /** Whether only a node that knows NVMe can read the record. */
    public boolean hasNvmeFields() {
        return !nqns.isEmpty() || dhchap != null;
    }

    /** The listed NQNs, and those that the Java client derives from the listed IQNs. */
    Stream<String> allNqns() {
        return Stream.concat(nqns.stream(), iqns.stream().map(Nqn::ofIscsiName));
    }

    /**
     * The Java client derives the GUID half of its SRP port id from its IQN, so listing the IQN covers every transport.
     */
    boolean hasSrpPort(String portId) {
        long guid = PortId.parse(portId).orElseThrow().guid();
        return srpPortIds.contains(portId)
                || iqns.stream().anyMatch(iqn -> PortId.ofName(iqn).guid() == guid);
    }

    /** The prefix length of the narrowest of the host's networks that contains the address, or -1 if none does. */
    int closenessTo(InetAddress address) {
        return networks.stream()
                .map(Network::parse)
                .filter(network -> network.contains(address))
                .mapToInt(Network::prefix)
                .max()
                .orElse(-1);
    }
}
