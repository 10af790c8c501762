package io.blocklane.internal.csi.controller;

import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.common.Ids;
import io.vertx.grpc.common.GrpcStatus;
import java.util.List;
import java.util.function.Function;

/** One page of a listing. Its token is the last name of the page before, so it stays valid whatever is deleted meanwhile. */
record Page(String after, int limit) {
    private static final String MARK = "after:";

    /** With this many entries an answer stays far below the 4 MiB that gRPC clients accept. */
    private static final int MAX_ENTRIES = 4096;

    static Page of(String token, int limit) {
        if (limit < 0) {
            throw CsiException.invalid("max_entries cannot be negative");
        }
        String after = token.startsWith(MARK) ? token.substring(MARK.length()) : "";
        if (!token.isEmpty() && !Ids.isVolume(after) && !Ids.isSnapshot(after)) {
            throw new CsiException(GrpcStatus.ABORTED, CsiException.quote(token) + " is not a token of this driver");
        }
        return new Page(after, limit == 0 ? MAX_ENTRIES : Math.min(limit, MAX_ENTRIES));
    }

    /** It asks for one entry more, which shows whether another page follows. */
    String query() {
        return "?limit=" + (limit + 1) + (after.isEmpty() ? "" : "&after=" + after);
    }

    <T> List<T> entriesOf(List<T> fetched) {
        return fetched.subList(0, Math.min(limit, fetched.size()));
    }

    <T> String nextToken(List<T> fetched, Function<T, String> nameOf) {
        return fetched.size() > limit ? MARK + nameOf.apply(fetched.get(limit - 1)) : "";
    }
}
