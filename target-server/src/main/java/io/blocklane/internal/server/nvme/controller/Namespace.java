package io.blocklane.internal.server.nvme.controller;

import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.export.ExportedVolume;
import io.blocklane.internal.server.export.VolumeFrontend;
import io.blocklane.internal.server.export.reservation.Notice;
import io.blocklane.internal.server.export.reservation.Registrant;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** A volume presented as an NVMe namespace. There is one for each volume, and all poller threads share it. */
final class Namespace implements VolumeFrontend {
    private final ExportedVolume exported;
    private final Set<NamespacePath> paths = ConcurrentHashMap.newKeySet();

    private Namespace(ExportedVolume exported) {
        this.exported = exported;
    }

    static Namespace of(ExportedVolume exported) {
        return exported.frontend(Namespace.class, Namespace::new);
    }

    ExportedVolume exported() {
        return exported;
    }

    /** The paths of the controllers that have the namespace, including those that are draining. */
    Set<NamespacePath> paths() {
        return paths;
    }

    @Override
    public Stream<Initiator> loggedIn() {
        return paths.stream().map(path -> path.controller().host());
    }

    @Override
    public Stream<Initiator> copying() {
        return Stream.empty();
    }

    @Override
    public void sizeChanged() {
        paths.forEach(path -> path.controller().events().namespaceChanged(path.nsid()));
    }

    @Override
    public void leaderChanged() {
        paths.forEach(path -> path.controller().anaChanged());
    }

    /** See {@link AnaState}. */
    @Override
    public CompletableFuture<?> takeOver() {
        return Futures.all(paths.stream()
                .map(NamespacePath::controller)
                .filter(controller -> controller.ana().mayHaveWritesOnTheirWay())
                .map(controller -> controller.end("its volume was reset, or this node takes the lead", true)));
    }

    @Override
    public void announce(Map<Registrant, Notice> notices) {
        for (NamespacePath path : paths) {
            Notice notice = notices.get(path.controller().registrant());
            if (notice != null) {
                path.announce(notice);
            }
        }
    }

    @Override
    public CompletableFuture<?> abortCommandsOf(Set<Registrant> registrants) {
        return Futures.all(paths.stream()
                .filter(path -> registrants.contains(path.controller().registrant()))
                .map(path -> path.controller().abortCommandsFor(path.nsid(), Status.ABORTED_BY_PREEMPTION)));
    }
}
