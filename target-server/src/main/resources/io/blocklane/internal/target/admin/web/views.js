// Draws the server's last status and catalog.

const TRANSPORTS = { srp: "SRP", iser: "iSER", iscsi: "iSCSI/TCP" };
const expanded = new Set();
const badge = (text, tone = "") => el("span", { className: "badge " + tone }, text);
const figure = (value, label) => el("span", {}, el("b", {}, value), label);
const flow = rate => rate?.iops ? `${count(rate.iops)} IOPS, ${bytes(rate.bandwidth)}/s` : "–";
const list = (items, ifEmpty) => wrapped(items.join(", ") || ifEmpty);

function showHealth(state, label, messages) {
  Object.assign($("#health"), { className: "badge " + state, textContent: label });
  show($("#problems"), messages.map(text => el("p", { className: "notice " + state }, text)));
}

function showCapacity({ used, available, reclaiming, warning }, { state, checked, total, damaged_blocks, repaired_blocks }) {
  const promised = catalog.volumes.reduce((sum, volume) => sum + volume.size, 0);
  show($("#capacity .content"),
    el("div", { className: "figures" }, figure(bytes(used), "used"), figure(bytes(available), "available"),
      figure(bytes(promised), "provisioned"), reclaiming > 0 && figure(bytes(reclaiming), "awaiting reclaim")),
    bar(used / (used + available), warning ? "degraded" : ""));
  const progress = state === "running" ? `at ${Math.min(100, Math.round(100 * checked / (total || 1)))}%` : state;
  $("#scrub").textContent = state === "never" ? "" : `Scrub ${progress}: ${damaged_blocks} damaged blocks` + (repaired_blocks ? `, ${repaired_blocks} repaired` : "");
}

function grants(volume) {
  return (catalog.exports.find(one => one.volume === volume)?.hosts ?? []).map(({ host, read_only }) =>
    button((host ?? "any host") + (read_only ? " (read-only)" : ""), () => showExport(volume, host), ""));
}

function toggle(name) {
  if (!expanded.delete(name)) expanded.add(name);
  refresh();
}

function volumeRows(volume) {
  const { name } = volume;
  const rates = latest.volumes[name];
  const open = expanded.has(name);
  const kept = `${open ? "▾" : "▸"} ${volume.snapshots}, holding ${bytes(volume.held_by_snapshots)}`;
  return [
    row(name, [
      [name + " ", volume.write_back && badge("write-back", "degraded"), volume.group > 0 && badge(`${volume.replicas}× in group ${volume.group}`),
        !volume.ready && badge(volume.group ? "not ready" : "failed", "failing")],
      bytes(volume.size), [bytes(volume.live), bar(volume.live / volume.size)],
      volume.snapshots ? button(kept, () => toggle(name), "") : "–", grants(name), flow(rates?.read), flow(rates?.write),
      actions(button("Snapshot", () => takeSnapshot(name)), button("Export", () => exportVolume(name)),
        button("Grow", () => growVolume(name)), button("Delete", () => deleteVolume(name), "admin failing")),
    ]),
    ...catalog.snapshots.filter(snapshot => open && snapshot.volume === name).map(snapshot => row(snapshot.name, [
      snapshot.name, bytes(snapshot.size), bytes(snapshot.live), moment(snapshot.taken), grants(snapshot.name),
      flow(latest.volumes[snapshot.name]?.read), "",
      actions(button("Clone", () => cloneSnapshot(snapshot.name)), button("Export", () => exportVolume(snapshot.name)),
        button("Roll back", () => rollBack(snapshot)), button("Delete", () => deleteSnapshot(snapshot.name), "admin failing")),
    ], "snapshot")),
  ];
}

function draw() {
  if (!latest || !catalog) return;
  const { health, failure } = latest;
  showHealth(health.state, { ok: "Healthy", degraded: "Degraded", failing: "Failing" }[health.state],
    [...health.problems.map(problem => problem.message), ...failure ? [failure] : []]);
  $("#about").textContent = `Version ${latest.version} · signed in as ${caller.name}${caller.read_only ? " (read-only)" : ""}`;
  showCapacity(latest.space, catalog.scrub);
  showCluster(catalog.cluster);
  showTable("#volumes", ["Name", "Size", "Live data", "Snapshots", "Exported to", "Reads", "Writes", ""],
    catalog.volumes, volume => volume.name, volumeRows, "There is no volume yet.");
  showTable("#connections", ["Host", "Initiator", "Address", "Transport", "Lane", "Volumes", "Reads", "Writes", "Errors"],
    latest.connections, one => [one.host, one.initiator, one.address, one.transport, one.lane, one.volumes].join(" "),
    one => row("", [one.host ?? "–", wrapped(one.initiator), one.address, badge(TRANSPORTS[one.transport]), one.lane,
      list(one.volumes, "–"), flow(one.rates.read), flow(one.rates.write), short(one.errors)]),
    "No host is connected. The server listens on " + latest.portals.join(", ") + ".");
  showTable("#hosts", ["Name", "Initiators", "Networks", "CHAP", "Volumes", ""],
    catalog.hosts, host => [host.name, host.iqns, host.srp_port_ids].join(" "),
    host => row(host.name, [host.name, list([...host.iqns, ...host.srp_port_ids], "any"), list(host.networks, "any"),
      wrapped(host.chap_user ?? "off"), list(host.volumes, "–"), actions(button("Delete", () => deleteHost(host.name), "admin failing"))]),
    "There is no host yet. Define one, to export volumes to it alone.");
  showTable("#refusals", ["Last", "Times", "Who", "Why"], latest.refusals, () => "",
    one => row("", [moment(one.last), short(one.count), wrapped(one.who), wrapped(one.reason)]), "None since the server started.");
}

document.querySelectorAll("input[type=search]").forEach(filter => filter.oninput = draw);
