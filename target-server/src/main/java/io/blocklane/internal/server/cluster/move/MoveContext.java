package io.blocklane.internal.server.cluster.move;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.volume.Replication;
import java.util.function.IntFunction;

/** The parts of the node that moves use. */
public record MoveContext(
        NodeContext node,
        Catalog catalog,
        CatalogCopy catalogCopy,
        Gossip gossip,
        IntFunction<Group> groups,
        Replication.Listener hosts) {}
