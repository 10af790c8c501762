package io.blocklane.client.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.internal.proto.scsi.Alua;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** Where a node of a cluster takes logins. */
record NodePortal(int node, TargetUri.Transport transport, String host, int port) {
    private static final Pattern ENTRY =
            Pattern.compile("(\\d{1,5}) (srp|iser|iscsi) ([0-9a-f.:]{2,45}) (\\d{1,5})\\x00");

    /** From the body of {@link Alua#PORTALS_PAGE}, on which other makers put other things. */
    static List<NodePortal> parse(ByteBuffer text) {
        return ENTRY.matcher(US_ASCII.decode(text))
                .results()
                .map(entry -> new NodePortal(
                        Integer.parseInt(entry.group(1)),
                        TargetUri.Transport.valueOf(entry.group(2).toUpperCase(Locale.ROOT)),
                        entry.group(3),
                        Integer.parseInt(entry.group(4))))
                .filter(portal -> portal.port() <= Character.MAX_VALUE)
                .toList();
    }

    /** The same volume as {@code known}, through this portal. */
    TargetUri uriLike(TargetUri known) {
        return new TargetUri(transport, host, port, known.target(), known.lun());
    }
}
