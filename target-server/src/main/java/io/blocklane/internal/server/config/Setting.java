package io.blocklane.internal.server.config;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.common.IpAddresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One key of the configuration.
 *
 * @param parser receives the value, or a list's items, and throws {@link IllegalArgumentException} with a message for
 *     the user
 */
public record Setting<T>(String key, Function<List<String>, T> parser, List<String> defaults) {
    static Setting<Integer> number(String key, int min, int max, int standard) {
        return scalar(key, Integer.toString(standard), text -> {
            if (!text.matches("\\d{1,9}") || Integer.parseInt(text) < min || Integer.parseInt(text) > max) {
                throw new IllegalArgumentException("'" + text + "' is not a whole number from " + min + " to " + max
                        + (text.matches("-?\\d{1,40}(\\.\\d+)?")
                                ? "; the nearest is "
                                        + Math.max(min, Math.min(max, Math.round(Double.parseDouble(text))))
                                : ", such as " + standard));
            }
            return Integer.parseInt(text);
        });
    }

    static Setting<Integer> port(String key, int standard) {
        return number(key, 0, Character.MAX_VALUE, standard);
    }

    static Setting<Long> size(String key, String min, String max, String standard) {
        return scalar(key, standard, text -> {
            if (Sizes.parseRoundingUp(text) < Sizes.parse(min) || Sizes.parseRoundingUp(text) > Sizes.parse(max)) {
                throw new IllegalArgumentException("'" + text + "' is not a size from " + min + " to " + max
                        + "; the nearest is " + (Sizes.parseRoundingUp(text) < Sizes.parse(min) ? min : max));
            }
            return Sizes.parseRoundingUp(text);
        });
    }

    static Setting<Demand> demand(String key) {
        return scalar(key, "auto", text -> switch (text.toLowerCase(Locale.ROOT)) {
            case "auto" -> Demand.AUTO;
            case "true", "yes", "on" -> Demand.REQUIRED;
            case "false", "no", "off" -> Demand.OFF;
            default ->
                throw new IllegalArgumentException("'" + text + "' is not auto, true or false; the nearest is "
                        + nearest(text.toLowerCase(Locale.ROOT), Stream.of("auto", "true", "false")));
        });
    }

    static Setting<Boolean> flag(String key) {
        return scalar(key, "false", text -> switch (text.toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw new IllegalArgumentException("'" + text + "' is not true or false");
        });
    }

    /** A list of addresses, each with an optional port. A missing port is returned as 0. */
    static Setting<List<InetSocketAddress>> portals(String key, String example) {
        return new Setting<>(
                key, items -> items.stream().map(Setting::portal).distinct().toList(), List.of(example));
    }

    private static InetSocketAddress portal(String text) {
        Matcher withPort = Pattern.compile("([^:]+|\\[.*]):(\\d+)").matcher(text.strip());
        return withPort.matches()
                ? new InetSocketAddress(
                        nodeAddress(withPort.group(1)),
                        number("", 1, Character.MAX_VALUE, 3260).parser().apply(List.of(withPort.group(2))))
                : new InetSocketAddress(nodeAddress(text.strip()), 0);
    }

    static Setting<List<InetAddress>> addresses(String key, String standard) {
        return new Setting<>(
                key, items -> items.stream().map(Setting::address).distinct().toList(), List.of(standard));
    }

    static InetAddress address(String text) {
        InetAddress address = text.equalsIgnoreCase("localhost") ? IpAddresses.LOOPBACK : IpAddresses.parse(text);
        if (address == null) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not an IP address: write it like 192.0.2.1 or 2001:db8::1");
        }
        return address;
    }

    public static String nodeName(String text) {
        return name("node", text);
    }

    public static String rackName(String text) {
        return name("rack", text);
    }

    private static String name(String kind, String text) {
        try {
            return Names.check(kind, text);
        } catch (CatalogException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    public static InetAddress nodeAddress(String text) {
        InetAddress address = address(text);
        if (address.isAnyLocalAddress() || address.isMulticastAddress()) {
            throw new IllegalArgumentException("'" + text + "' is not the address of one machine");
        }
        return address;
    }

    /** Parses items of the form {@code NAME=IP} into addresses by node name. */
    public static Map<String, String> peers(List<String> items) {
        Map<String, String> peers = new LinkedHashMap<>();
        for (String item : items) {
            String[] parts = item.split("=", 2);
            if (parts.length < 2) {
                throw new IllegalArgumentException(Names.quote(item) + " is not a node: write it like n1=192.0.2.1");
            }
            String address = IpAddresses.format(nodeAddress(parts[1].strip()));
            if (peers.containsValue(address) || peers.put(nodeName(parts[0].strip()), address) != null) {
                throw new IllegalArgumentException(Names.quote(item) + " repeats another node's name or address");
            }
        }
        return peers;
    }

    /** Returns the most similar choice, ranked by the share of letter pairs in common, and then of letters. */
    static String nearest(String typed, Stream<String> choices) {
        return choices.max(Comparator.<String>comparingDouble(choice -> overlap(typed, choice, 2))
                        .thenComparingDouble(choice -> overlap(typed, choice, 1)))
                .orElseThrow();
    }

    private static double overlap(String typed, String choice, int letters) {
        return (double) IntStream.rangeClosed(letters, choice.length())
                        .filter(end -> typed.contains(choice.substring(end - letters, end)))
                        .count()
                / (choice.length() + typed.length());
    }

    static <T> Setting<T> scalar(String key, String standard, Function<String, T> parser) {
        return new Setting<>(
                key,
                items -> {
                    if (items.size() != 1) {
                        throw new IllegalArgumentException("it takes one value, not a list");
                    }
                    return parser.apply(items.get(0).strip());
                },
                List.of(standard));
    }
}
