package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.srp.PortId;
import java.net.InetAddress;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A machine that may be given volumes. An initiator is this host if it has one of the names (or there are none), comes
 * from one of the networks (or there are none), and passes CHAP (if set).
 */
public record Host(
        @JsonProperty("name") String name,
        @JsonProperty("iqns") List<String> iqns,
        @JsonProperty("srpPortIds") List<String> srpPortIds,
        @JsonProperty("networks") List<String> networks,
        @JsonProperty("chap") @Nullable ChapCredentials chap) {
    private static final int MAX_ENTRIES = 64;

    /** Checks what an administrator typed, and puts it in canonical form. */
    public static Host of(
            String name,
            List<String> iqns,
            List<String> srpPortIds,
            List<String> networks,
            @Nullable ChapCredentials chap) {
        if (iqns.isEmpty() && srpPortIds.isEmpty() && networks.isEmpty()) {
            throw CatalogException.invalid("a host needs at least one IQN, SRP port id or network");
        }
        return new Host(
                Names.check("host", name),
                canonical(iqns, Host::iqn),
                canonical(srpPortIds, Host::portId),
                canonical(networks, text -> Network.parse(text).toString()),
                chap);
    }

    private static List<String> canonical(List<String> entries, UnaryOperator<String> form) {
        if (entries.size() > MAX_ENTRIES) {
            throw CatalogException.invalid(
                    "a host has at most " + MAX_ENTRIES + " each of IQNs, SRP port ids and networks");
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

    private static String portId(String text) {
        return PortId.parse(text)
                .map(PortId::toString)
                .orElseThrow(
                        () -> CatalogException.invalid(
                                Names.quote(text)
                                        + " is not an SRP port id: it has 32 hex digits, and the log names it when a login is refused"));
    }

    boolean hasNames() {
        return !iqns.isEmpty() || !srpPortIds.isEmpty();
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
