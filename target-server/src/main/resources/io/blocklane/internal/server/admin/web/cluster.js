// A cluster's nodes and groups, and what can be done to a node. A single server shows none of it.

const TONES = { ok: "ok", moving: "", degraded: "degraded", electing: "degraded", no_quorum: "failing" };
const inCluster = () => catalog.cluster.nodes.length > 0;
const placementFields = () => [
  choice("Replicas", "replicas", [[3, "3"], [5, "5"], [1, "1: no redundancy"]]),
  field("Or in the group of", "group_with", { placeholder: "A volume that it will share a target with" }),
];

function moveBadge({ group, replicas, progress, problem }) {
  const note = problem ?? (progress && copying(progress));
  return [badge(`moving: ${replicas}× in group ${group}`, problem ? "degraded" : ""), note && hint(note)];
}

function regroupVolume({ name, group, replicas }) {
  const others = [1, 3, 5].filter(count => count !== replicas).map(count => [count, plural(count, "replica")]);
  ask("Move " + name, [
    hint("Its snapshots, their clones and the other LUNs of its target go with it, while hosts go on."),
    choice("To", "replicas", [["", "Another group"], ...others]),
    field("Or to the group of", "group_with", { placeholder: "A volume that it will share a target with" }),
    checkbox("Even if further volumes lose replicas", "force"),
  ], "Move", form => api("PUT", path("volumes", name, "move"), {
    force: !!form.force,
    ...form.group_with.trim() ? { group_with: form.group_with.trim() } : form.replicas ? { replicas: +form.replicas } : { leave_group: group },
  }));
}

function cancelMove({ name, group }) {
  ask("Cancel the move of " + name, paragraph(`It stays in group ${group}, and what has been copied is deleted.`),
    "Stop moving", () => api("DELETE", path("volumes", name, "move")));
}

function memberText({ node, state, copy, fault, shortfall }) {
  const note = fault ?? shortfall ?? (state === "follower" ? null : state);
  return node + (copy ? ` (${copying(copy)})` : note ? ` (${note})` : "");
}

function showCluster() {
  $("#nodes").hidden = $("#groups").hidden = !inCluster();
  showTable("#nodes", [
    textColumn("Name", node => node.name),
    textColumn("Address", node => node.address + (node.rack ? " in rack " + node.rack : "")),
    { title: "State", cell: node => [badge(node.up ? "up" : "down", node.up ? "ok" : "failing"), " ",
      node.state !== "active" && badge(node.state, "degraded"), " ", node.maintenance && badge("maintenance", "degraded"), " ", wrapped(node.problem ?? "")] },
    textColumn("Version", node => node.version ?? "–"),
    numberColumn("Used", node => node.used, bytes),
    numberColumn("Available", node => node.available, bytes),
    numberColumn("Replicas", node => node.replicas),
    numberColumn("Leads", node => node.leads),
    actionColumn(node => [
      button(node.state === "active" ? "Drain" : "Resume", () => drainNode(node)),
      button(node.maintenance ? "End maintenance" : "Maintenance", () => setMaintenance(node)),
      button("Replace", () => enrolNode("replace " + node.name)),
      dangerButton("Remove", () => removeNode(node)),
    ]),
  ], catalog.cluster.nodes, { keyOf: node => "node " + node.name });
  showTable("#groups", [
    numberColumn("Group", group => group.number),
    { title: "State", cell: group => [badge(group.state.replace("_", " "), TONES[group.state]), " ", group.crowded && badge("in too few racks", "degraded")] },
    textColumn("Volumes", group => group.volumes.join(", ") || (group.number ? "–" : "the catalog")),
    textColumn("Replicas", group => group.members.map(memberText).join(", ") || "–"),
  ], catalog.cluster.groups, { keyOf: group => "group " + group.number });
}

// No node has the authority's key, so the page cannot make a certificate.
function enrolNode(command) {
  inform("A new node", [
    paragraph("Run this where you keep the folder that `cluster init` wrote. It writes the new node's folder, and says how to start it."),
    copyable(`blocklane cluster ${command} NAME=IP --out DIR`),
  ]);
}

function drainNode({ name, state }) {
  const drain = state === "active";
  ask((drain ? "Drain " : "Resume ") + name,
    paragraph(drain ? "Its replicas move to the other nodes, as far as those can take them, and it leads no group." : "It gets its share of the replicas back."),
    drain ? "Drain" : "Resume", () => api("PUT", path("cluster", "nodes", name, "drain"), { drain }));
}

function setMaintenance({ name, maintenance }) {
  ask((maintenance ? "End the maintenance of " : "Maintenance of ") + name,
    paragraph(maintenance ? "If it stays down, its replicas are rebuilt on other nodes." : "Its replicas are not rebuilt on other nodes, however long it is down."),
    maintenance ? "End" : "Begin", () => api("PUT", path("cluster", "nodes", name, "maintenance"), { maintenance: !maintenance }));
}

function rebalance() {
  ask("Rebalance", paragraph("Replicas move until they are spread over the racks, and evenly over the nodes. Hosts need a path to every node first."),
    "Rebalance", () => api("POST", "cluster/rebalances"));
}

function removeNode({ name, up }) {
  askToDestroy("Remove " + name, paragraph(up ? "It has to be drained first, and can never join again."
    : "It is given up, with its replicas, and may never run again. A group that has no quorum without it may lose its latest writes."),
  name, "Remove", () => api("POST", "cluster/removals", { names: [name], force: !up }));
}

$("#rebalance").onclick = rebalance;
$("#new-node").onclick = () => enrolNode("add");
