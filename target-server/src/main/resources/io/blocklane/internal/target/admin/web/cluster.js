// A cluster's nodes and groups, and what can be done to a node. A single server shows none of it.

const TONES = { ok: "ok", moving: "", degraded: "degraded", electing: "degraded", no_quorum: "failing" };
const inCluster = () => catalog.cluster.nodes.length > 0;
const placementFields = () => [
  choice("Replicas", "replicas", [[3, "3"], [5, "5"], [1, "1: no redundancy"]]),
  field("Or in the group of", "group_with", { placeholder: "A volume that it will share a target with" }),
];

function memberText({ node, state, copy, fault, shortfall }) {
  const note = fault ?? shortfall ?? (state === "follower" ? null : state);
  const left = copy?.seconds_left == null ? "" : `, ${copy.seconds_left < 120 ? copy.seconds_left + " s" : Math.round(copy.seconds_left / 60) + " min"} left`;
  return node + (copy ? ` (copying: ${bytes(copy.bytes)} of ${bytes(copy.total)}${left})` : note ? ` (${note})` : "");
}

function showCluster({ nodes, groups }) {
  $("#nodes").hidden = $("#groups").hidden = !inCluster();
  showTable("#nodes", ["Name", "Address", "State", "Version", "Used", "Available", "Replicas", "Leads", ""], nodes, () => "",
    node => row(`node ${node.name} ${node.state} ${node.up}`, [node.name, node.address,
      [badge(node.up ? "up" : "down", node.up ? "ok" : "failing"), node.state !== "active" && badge(node.state, "degraded"), wrapped(node.problem ?? "")],
      node.version ?? "–", bytes(node.used), bytes(node.available), short(node.replicas), short(node.leads),
      actions(button(node.state === "active" ? "Drain" : "Resume", () => drainNode(node)), button("Replace", () => enrolNode("replace " + node.name)),
        button("Remove", () => removeNode(node), "admin failing"))]), "");
  showTable("#groups", ["Group", "State", "Volumes", "Replicas"], groups, () => "",
    group => row("group " + group.number, [short(group.number), badge(group.state.replace("_", " "), TONES[group.state]),
      list(group.volumes, group.number ? "–" : "the catalog"), list(group.members.map(memberText), "–")]), "");
}

// No node has the authority's key, so the page cannot make a certificate.
function enrolNode(command) {
  dialog("A new node", [el("p", {}, "Run this where you keep the folder that `cluster init` wrote. It writes the new node's folder, and says how to start it."),
    el("pre", {}, `blocklane cluster ${command} NAME=IP --out DIR`)], null);
}

function drainNode({ name, state }) {
  const drain = state === "active";
  dialog((drain ? "Drain " : "Resume ") + name,
    el("p", {}, drain ? "Its replicas move to the other nodes, as far as those can take them, and it leads no group." : "It gets its share of the replicas back."),
    drain ? "Drain" : "Resume", () => api("PUT", path("cluster", "nodes", name, "drain"), { drain }));
}

function removeNode({ name, up }) {
  destroy("Remove " + name, up ? "It has to be drained first, and can never join again."
    : "It is given up, with its replicas, and may never run again. A group that has no quorum without it may lose its latest writes.",
  name, "Remove", () => api("POST", "cluster/removals", { names: [name], force: !up }));
}

$("#new-node").onclick = () => enrolNode("add");
