package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Header;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.group.Leadership;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.move.MoveSource;
import io.blocklane.internal.server.cluster.node.NodeQuestion;
import io.blocklane.internal.server.cluster.replica.ControlEntry;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.common.Clock;
import io.blocklane.internal.server.common.Invariant;
import io.blocklane.internal.server.store.ReplicaAccess;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.Replication;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/**
 * Serves every kind of {@link Request}, from other nodes and from this one. A request for the leader fails on any other
 * node.
 */
final class RequestServer implements Request.Handler {
    private interface Answerer<Q, R> {
        R answer(Q request) throws IOException;
    }

    /** Answers the requests that concern the node itself, and not a group or the catalog. */
    interface NodeAnswers extends NodeQuestion.Answerer {
        NodeReport hello(Request.Hello hello) throws IOException;
    }

    private final Map<Class<?>, Answerer<Request<?>, ?>> answerers = new HashMap<>();
    private final Groups groups;
    private final CatalogCopy catalog;
    private final Reconciler reconciler;

    RequestServer(
            Clock clock,
            NodeAnswers node,
            Groups groups,
            CatalogCopy catalog,
            ClusterHome catalogHome,
            Reconciler reconciler,
            ClusterVolumes volumes,
            Replication.Listener hosts) {
        this.groups = groups;
        this.catalog = catalog;
        this.reconciler = reconciler;

        on(Request.Hello.class, node::hello);
        on(Request.AskNode.class, request -> node.answer(request.question()));

        on(Request.CatalogVersion.class, request -> catalogVersion());
        on(Request.ChangeCatalog.class, catalogHome::commit);
        onCommand(Request.AwaitCatalog.class, request -> catalog.awaitEnforced(request.version()));
        on(Request.ApplyIntent.class, this::applyIntent);
        on(
                Request.Quiesce.class,
                request -> catalogHome.quiescer().quiesce(request.volume(), request.catalogVersion()));
        on(Request.Reconcile.class, request -> reconciler.reconcile(groups.get(request.group())));
        onCommand(
                Request.Abandon.class,
                request ->
                        groups.parts(ClusterMap.CATALOG_GROUP).quorumRecovery().abandon(request.lost()));

        on(
                Request.Space.class,
                request -> leadersStore(groups.ofVolume(request.id())).space(request.id(), request.snapshots()));
        on(
                Request.SpaceOfEach.class,
                request -> new Request.Spaces(
                        leadersStore(groups.get(request.group())).spaceOfSnapshots(request.ids())));
        on(Request.Unchanged.class, this::isUnchanged);
        on(Request.Write.class, volumes::write);
        on(Request.Ask.class, request -> {
            var unused = groups.ofVolume(request.volume()).requireLeadership();
            return hosts.answer(request.volume(), request.question());
        });
        onCommand(Request.Tell.class, request -> hosts.hear(request.volume(), request.news()));
        on(Request.UserOf.class, request -> hosts.userOf(request.volume()).orElse(""));

        on(
                Request.Inventory.class,
                request -> MoveSource.answer(groups.get(request.group()).requireLeadership(), request));
        on(
                Request.ContentDigests.class,
                request -> new Request.DigestsById(
                        replica(request.group()).store().replicaAccess().digests(request.ids(), () -> false)));
        on(Request.HostsOf.class, request -> new Request.Hosts(hosts.hostsOf(request.ids())));
        on(Request.Verify.class, request -> {
            clock.await(groups.get(request.group()).requireLeadership().proposeDigest());
            return groups.parts(request.group()).verifier().report().round();
        });
        on(
                Request.DigestsAt.class,
                request -> groups.parts(request.group()).verifier().digestsAt(request.index()));
        on(
                Request.TakeResyncSnapshot.class,
                request -> replica(request.group()).resyncSnapshots().take(request.holder()));
        onCommand(
                Request.ReleaseResyncSnapshot.class,
                request -> replica(request.group()).resyncSnapshots().release(request.holder()));
        on(Request.Compare.class, this::compare);
        on(
                Request.Read.class,
                request -> groups.get(request.group()).blockRepair().serve(request));
        on(
                Request.FetchBlock.class,
                request -> groups.ofVolume(request.id()).blockRepair().serve(request));

        Invariant.check(
                Stream.of(Request.class.getDeclaredClasses())
                        .filter(type -> type.isRecord() && Request.class.isAssignableFrom(type))
                        .allMatch(answerers::containsKey),
                "every request has an answerer");
    }

    private <R, Q extends Request<R>> void on(Class<Q> type, Answerer<Q, R> answerer) {
        answerers.put(type, request -> answerer.answer(type.cast(request)));
    }

    private interface Command<Q> {
        void run(Q request) throws IOException;
    }

    /** Registers the handler of a request that has no result. The answer is always true. */
    private <Q extends Request<Boolean>> void onCommand(Class<Q> type, Command<Q> command) {
        on(type, request -> {
            command.run(request);
            return true;
        });
    }

    @Override
    public <R> R serve(Request<R> request) throws IOException {
        return request.answerType()
                .cast(requireNonNull(answerers.get(request.getClass())).answer(request));
    }

    private Replica replica(int group) throws IOException {
        return groups.get(group).local().requireJoined().replica();
    }

    private static Store leadersStore(Group group) throws IOException {
        return group.requireLeadership().replica().store();
    }

    /** Returns the latest catalog version, after confirming that this node still leads the catalog's group. */
    private long catalogVersion() throws IOException {
        Leadership lead = groups.catalog().requireLeadership();
        long version = catalog.version();
        lead.confirmLeadership();
        return version;
    }

    /**
     * Raises the lowest catalog version that the group's leaders may serve by, and applies the request's intent unless
     * the group already has. Returns false if the intent cannot apply.
     */
    private boolean applyIntent(Request.ApplyIntent request) throws IOException {
        Group group = groups.get(request.group());
        Leadership lead = group.requireLeadership();
        try {
            catalog.awaitEnforced(request.catalogVersion());
        } catch (IOException behind) {
            // A node that stays behind passes the lead on meanwhile. The caller then has to ask its successor.
            throw group.servingLeadership() == null ? group.noLeader() : behind;
        }
        Header.Intent intent = request.intent();
        AtomicBoolean possible = new AtomicBoolean(true);
        lead.commitControlEntry(() -> {
            Replica replica = lead.replica();
            Records.Edit floor = replica.requiringCatalog(request.catalogVersion());
            if (intent != null && intent.serial() > replica.numericRecord(Replica.SERIAL)) {
                if (ControlEntry.canApply(intent.change(), replica.ancestries())) {
                    return new ControlEntry(
                            List.of(intent.change()),
                            List.of(floor, new Records.Put(Replica.SERIAL, Long.toString(intent.serial()))));
                }
                possible.set(false);
            }
            return new ControlEntry(List.of(), List.of(floor));
        });
        if (!possible.get()) {
            reconciler.scheduleReconciliation(request.group());
        }
        return possible.get();
    }

    private boolean isUnchanged(Request.Unchanged request) throws IOException {
        Leadership lead = groups.ofVolume(request.id()).requireLeadership();
        Store store = lead.replica().store();
        Long snapshot = request.snapshot();
        boolean unchanged =
                snapshot == null ? !store.holdsData(request.id()) : store.isUnchangedSince(request.id(), snapshot);
        lead.confirmLeadership();
        return unchanged;
    }

    private Differences compare(Request.Compare request) throws IOException {
        ReplicaAccess store = replica(request.group()).store().replicaAccess();
        Long afterIndex = request.afterIndex();
        Long base = request.base();
        return afterIndex != null
                ? store.changesSince(request.snapshot(), Replica.firstSequenceOf(afterIndex + 1), request.from())
                : store.differences(
                        request.snapshot(),
                        base == null ? OptionalLong.empty() : OptionalLong.of(base),
                        request.from());
    }
}
