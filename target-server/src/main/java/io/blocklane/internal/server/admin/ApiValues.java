package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.RateLimits;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Converts between the server's own values and those of the REST API. */
public final class ApiValues {
    public static final String VERSION =
            String.valueOf(ApiValues.class.getPackage().getImplementationVersion());

    private ApiValues() {}

    static String time(Instant moment) {
        return moment.truncatedTo(ChronoUnit.SECONDS).toString();
    }

    public static <T> T required(@Nullable T value, String field) {
        if (value == null) {
            throw CatalogException.invalid("the field '" + field + "' is missing");
        }
        return value;
    }

    static Api.SpaceView view(PoolSpace space) {
        return new Api.SpaceView(
                space.used(),
                space.reclaiming(),
                space.available(),
                space.limit(),
                space.warnPercent(),
                space.warning(),
                List.of(),
                1);
    }

    static Api.Limits view(RateLimits limits) {
        return new Api.Limits(limits.iops(), limits.bandwidth());
    }

    static List<Api.Grant> view(List<Export.Grant> grants) {
        return grants.stream()
                .map(grant -> new Api.Grant(grant.host(), grant.readOnly()))
                .toList();
    }
}
