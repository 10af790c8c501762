package io.blocklane.client.internal.multipath;

import java.io.IOException;

/** Something that only one rail could do was not done, because that rail is down. */
final class RailDownException extends IOException {
    private static final long serialVersionUID = 1;

    RailDownException(Rail rail) {
        super(rail.uri + " is down");
    }
}
