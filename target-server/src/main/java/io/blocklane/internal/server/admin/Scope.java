package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.proto.CsiNames;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.catalog.Host;
import io.blocklane.internal.server.catalog.Labels;
import io.blocklane.internal.server.catalog.Names;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The part of a server that a limited token reaches: the volumes with the scope's label, their snapshots, and the hosts in
 * the scope's group. What such a token creates gets that label or group. So an administrator hands a volume over by
 * labelling it, and a backup of the catalog keeps the scopes.
 */
record Scope(String name) {
    static final String LABEL = "blocklane.io/scope";
    private static final String GROUP_PREFIX = "scope.";
    private static final int MAX_NAME = 40;

    static String checkName(String name) {
        return Names.check("scope", name, MAX_NAME);
    }

    /** Empty for a token without a scope, and on the routes that need no token. */
    static Optional<Scope> of(Call call) {
        return AuthHandler.findCaller(call.context()).map(Api.TokenView::scope).map(Scope::new);
    }

    /** Does a request's work unless it reaches beyond the scope. Each change checks again, because it may have waited behind others. */
    <T> T confine(Call call, Catalog catalog, Callable<T> work) throws Exception {
        Consumer<CatalogState> check = checkOf(call);
        catalog.refresh();
        check.accept(catalog.state());
        return catalog.restrictedBy(() -> check.accept(catalog.state()), work);
    }

    /** A route that is not named here is closed to the scope. */
    private Consumer<CatalogState> checkOf(Call call) throws IOException {
        String route = call.context().request().method() + " "
                + call.context().currentRoute().getPath();
        return switch (route) {
            // The two listings are filtered by the label.
            case "GET /v1/caller", "GET /v1/openapi.json", "GET /v1/space", "GET /v1/volumes", "GET /v1/snapshots" ->
                state -> {};
            case "GET /v1/volumes/:name",
                    "GET /v1/volumes/:name/health",
                    "GET /v1/volumes/:name/snapshots",
                    "PUT /v1/volumes/:name/size",
                    "PUT /v1/volumes/:name/limits",
                    "POST /v1/volumes/:name/fence",
                    "DELETE /v1/volumes/:name",
                    "GET /v1/snapshots/:name",
                    "POST /v1/snapshots/:name/rollback",
                    "DELETE /v1/snapshots/:name",
                    "GET /v1/exports/:name",
                    "GET /v1/exports/:name/attachment",
                    "GET /v1/exports/:name/commands",
                    "DELETE /v1/exports/:name",
                    "DELETE /v1/exports/:name/hosts/:host" -> ownVolumes(Stream.of(call.name()));
            case "POST /v1/volumes" -> {
                Api.NewVolume volume = call.body(Api.NewVolume.class);
                yield ownVolumes(Stream.of(volume.name(), volume.from(), volume.groupWith()));
            }
            case "POST /v1/snapshots" ->
                ownVolumes(ApiValues.required(call.body(Api.NewSnapshots.class).names(), "names").stream());
            case "GET /v1/hosts/:name", "DELETE /v1/hosts/:name" -> ownHost(call.name());
            case "POST /v1/hosts" -> checkOf(call.body(Api.NewHost.class));
            case "PUT /v1/hosts/:name" -> ownHost(call.name()).andThen(checkOf(call.body(Api.NewHost.class)));
            case "POST /v1/exports" -> checkOf(call.body(Api.NewExport.class));
            default -> throw refusal("use this route");
        };
    }

    private Consumer<CatalogState> checkOf(Api.NewHost host) {
        // A group would bring the volumes that others have exported to it. A network or a free name would claim others'
        // initiators.
        if (host.groups() != null
                || Stream.of(host.networks(), host.nqns(), host.srpPortIds())
                        .anyMatch(given -> given != null && !given.isEmpty())) {
            throw refusal("give a host groups, networks, NQNs or SRP port ids");
        }
        if (host.iqns() != null
                && !host.iqns().stream().allMatch(iqn -> String.valueOf(iqn).startsWith(CsiNames.IQN_PREFIX))) {
            throw refusal("give a host an IQN that does not start with " + CsiNames.IQN_PREFIX);
        }
        return host.name() == null ? state -> {} : ownHost(host.name());
    }

    private Consumer<CatalogState> checkOf(Api.NewExport export) {
        if (export.host() == null || export.host().startsWith(Export.Grant.GROUP_MARK) || export.target() != null) {
            throw refusal("export to any host or to a group, or name a target");
        }
        String volume = Names.fold(ApiValues.required(export.volume(), "volume"));
        return ownVolumes(Stream.of(volume)).andThen(ownHost(export.host())).andThen(state -> {
            if (state.exportsOf(state.targetIqn(volume)).stream()
                    .anyMatch(other -> !other.volume().equals(volume))) {
                throw refusal("export '" + volume + "', because the target of that name holds another volume");
            }
        });
    }

    /** A name that does not exist passes, and the route answers for it. */
    private Consumer<CatalogState> ownVolumes(Stream<? extends @Nullable String> names) {
        List<String> keys = names.flatMap(Stream::<String>ofNullable)
                .map(named -> Names.fold(named).split("@", 2)[0])
                .toList();
        return state -> keys.stream()
                .map(key -> state.volumes().get(key))
                .filter(volume -> volume != null && !volume.hasLabels(Map.of(LABEL, name)))
                .forEach(volume -> {
                    throw refusal("use volume '" + volume.name() + "', which lacks the label " + LABEL + "=" + name);
                });
    }

    private Consumer<CatalogState> ownHost(String named) {
        return state -> {
            Host host = state.hosts().get(Names.fold(named));
            if (host != null && !host.groups().contains(group())) {
                throw refusal("use host '" + host.name() + "', which is not in the group " + group());
            }
        };
    }

    CatalogException refusal(String action) {
        return CatalogException.forbidden("the token is limited to the scope '" + name + "', and may not " + action);
    }

    private String group() {
        return GROUP_PREFIX + name;
    }

    Map<String, String> addTo(@Nullable Map<String, String> labels) {
        Map<String, String> all = new TreeMap<>(Labels.of(Objects.requireNonNullElse(labels, Map.of())));
        all.put(LABEL, name);
        return all;
    }

    static Api.NewVolume newVolume(Call call) throws IOException {
        Api.NewVolume asked = call.body(Api.NewVolume.class);
        return of(call).map(scope -> new Api.NewVolume(
                        asked.name(),
                        asked.size(),
                        asked.blockSize(),
                        asked.writeBack(),
                        asked.from(),
                        asked.replicas(),
                        asked.groupWith(),
                        asked.drives(),
                        asked.copies(),
                        scope.addTo(asked.labels())))
                .orElse(asked);
    }

    static Api.NewHost newHost(Call call) throws IOException {
        Api.NewHost asked = call.body(Api.NewHost.class);
        return of(call).map(scope -> new Api.NewHost(
                        asked.name(),
                        asked.iqns(),
                        asked.srpPortIds(),
                        asked.networks(),
                        asked.chap(),
                        asked.noChap(),
                        asked.nqns(),
                        asked.dhchap(),
                        asked.noDhchap(),
                        List.of(scope.group())))
                .orElse(asked);
    }
}
