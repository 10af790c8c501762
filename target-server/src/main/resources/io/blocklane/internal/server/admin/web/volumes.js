// The volumes and their snapshots, and what can be done to them.

const expanded = new Set();
const writeBackField = (checked = false) =>
  checkbox("Write-back: faster, but what hosts have not flushed is lost if the server loses power", "write_back", { checked });
// Without `exclusive`, the API takes a volume that has the name and the same settings for the one that is asked for.
const createVolume = request => api("POST", "volumes?exclusive=true", request);

function newVolume() {
  ask("New volume", [
    nameField(),
    field("Size", "size", { required: true, placeholder: "100G" }),
    choice("Block size", "block_size", [[512, "512"], [4096, "4096"]]),
    inCluster() ? placementFields() : [hasSpareDrive() && copyFields(), writeBackField()],
  ], "Create", form => createVolume({
    name: form.name.trim(), size: parseSize(form.size), block_size: +form.block_size, write_back: !!form.write_back,
    replicas: form.group_with ? null : +form.replicas || null, group_with: form.group_with?.trim() || null,
    ...copiesIn(form),
  }));
}

function resizeVolume({ name, size: before }) {
  const resize = (size, force) => api("PUT", path("volumes", name, "size"), { size, force });
  const shrink = size => askToDestroy("Shrink " + name,
    paragraph(`It goes from ${bytes(before)} to ${bytes(size)}, and what lies beyond is lost. Shrink its file system first.`),
    name, "Shrink", () => resize(size, true));
  ask("Resize " + name, field(`New size, in place of ${bytes(before)}`, "size", { required: true, placeholder: "200G, or +10G" }), "Resize",
    async form => {
      const text = form.size.trim();
      const size = text.startsWith("+") ? before + parseSize(text.slice(1)) : parseSize(text);
      if (size >= before) await resize(size, false);
      return size;
    }, { next: size => size < before && shrink(size) });
}

function capVolume({ name, limits }) {
  ask("Caps of " + name, [
    hint("They hold for all hosts together, and take effect at once. Leave a field empty for no cap."),
    field("IOPS", "iops", { value: limits.iops || "", placeholder: "10k" }),
    field("Bytes a second", "bandwidth", { value: limits.bandwidth ? exactBytes(limits.bandwidth) + "/s" : "", placeholder: "200 MiB/s" }),
  ], "Save", form => api("PUT", path("volumes", name, "limits"),
    { iops: parseCount(form.iops.trim() || "0"), bandwidth: parseBandwidth(form.bandwidth.trim() || "0") }));
}

// For a volume or a snapshot. What would go with it has to be ticked off.
function askToDelete(route, name, consequence, snapshots) {
  const hosts = grantsOf(name).map(({ host }) => hostName(host));
  const extras = [snapshots > 0 && "its " + plural(snapshots, "snapshot"), hosts.length > 0 && "its export to " + hosts.join(", ")].filter(Boolean);
  askToDestroy("Delete " + name,
    [paragraph(consequence), extras.length > 0 && checkbox("Also delete " + extras.join(" and "), "force", { required: true })],
    name, "Delete", form => api("DELETE", `${path(route, name)}?force=${!!form.force}`));
}

function deleteKeepingSnapshots({ name }) {
  const hosts = grantsOf(name).map(({ host }) => hostName(host));
  askToDestroy("Delete the data of " + name, [
    paragraph("What was written since its last snapshot is lost for good. Its snapshots stay, and a rollback brings the volume back."),
    hosts.length > 0 && checkbox("Also delete its export to " + hosts.join(", "), "force", { required: true }),
  ], name, "Delete", form => api("DELETE", `${path("volumes", name)}?keep_snapshots=true&force=${!!form.force}`));
}

function editVolume(volume) {
  ask("Edit " + volume.name, [
    nameField(volume.name),
    field("Labels", "labels", { value: labelWords(volume.labels).join(" "), placeholder: "Like tier=gold" }),
    !inCluster() && [writeBackField(volume.write_back), hint("The cache mode can change only while no host is attached.")],
  ], "Save", async form => {
    const labels = parseLabels(form.labels);
    const remove_labels = Object.keys(volume.labels).filter(key => !Object.hasOwn(labels, key));
    await api("PUT", path("volumes", volume.name, "settings"), { labels, remove_labels, write_back: !!form.write_back });
    await api("PUT", path("volumes", volume.name, "name"), { name: form.name.trim() });
  });
}

const timeStamp = () => new Date().toISOString().slice(0, 19).replaceAll(":", "").replace("T", "-");

function takeSnapshot(volume) {
  ask("Snapshot of " + volume, nameField(timeStamp()), "Take snapshot", async form => {
    await api("POST", "snapshots", { names: [volume + "@" + form.name.trim()] });
    expanded.add(volume);
  });
}

function clone(from) {
  ask("Clone " + from, [nameField(), !inCluster() && writeBackField()], "Clone",
    form => createVolume({ name: form.name.trim(), from, write_back: !!form.write_back }));
}

function rollBack(snapshot, volume) {
  const resizing = snapshot.size === volume.size ? ""
    : ` It ${snapshot.size < volume.size ? "shrinks" : "grows"} from ${bytes(volume.size)} to ${bytes(snapshot.size)}.`;
  askToDestroy("Roll back to " + snapshot.name, [
    paragraph(`What ${volume.name} holds now is lost, unless it is kept as a snapshot.${resizing} Its later snapshots stay.`),
    field("Keep it as this snapshot, so that the rollback can be undone", "save_as", { value: "before-rollback-" + timeStamp() }),
  ], volume.name, "Roll back", form => api("POST", path("snapshots", snapshot.name, "rollback"), { save_as: form.save_as.trim() || null }));
}

function toggleSnapshots(name) {
  if (!expanded.delete(name)) expanded.add(name);
  refresh();
}

const nameCell = volume => [
  wrapped(volume.name), " ",
  labelWords(volume.labels).map(label => badge(label)),
  volume.write_back && badge("write-back", "degraded"),
  volume.group > 0 && badge(`${volume.replicas}× in group ${volume.group}`),
  volume.move && moveBadge(volume.move),
  hasSpareDrive() && copiesBadge(volume.copies),
  volume.deleted && badge("deleted: only its snapshots remain"),
  !volume.ready && badge(volume.group ? "not ready" : "failed", "failing"),
];
const snapshotsCell = ({ name, snapshots, held_by_snapshots }) => !snapshots ? "–"
  : button(`${expanded.has(name) ? "▾" : "▸"} ${snapshots}, holding ${bytes(held_by_snapshots)}`, () => toggleSnapshots(name), "", "snapshots");
const capsCell = ({ limits: { iops, bandwidth } }) => lines([iops > 0 && count(iops) + " IOPS", bandwidth > 0 && bytes(bandwidth) + "/s"]);

const volumeTraffic = trafficColumns(({ name }) => latest.volumes[name]);
const VOLUME_COLUMNS = [
  { title: "Name", cell: nameCell, order: volume => volume.name },
  numberColumn("Size", volume => volume.size, bytes),
  { title: "Live data", cell: volume => [bytes(volume.live), bar(volume.live / volume.size)], order: volume => volume.live },
  { title: "Snapshots", cell: snapshotsCell, order: volume => volume.snapshots },
  { title: "Exported to", cell: volume => grantsCell(volume.name) },
  { title: "Caps", cell: capsCell },
  ...volumeTraffic,
  actionColumn(volume => [
    button("Snapshot", () => takeSnapshot(volume.name)),
    button("Export", () => exportVolume(volume.name)),
    button("Clone", () => clone(volume.name)),
    button("Back up", () => backUp(volume.name)),
    button("Edit", () => editVolume(volume)),
    button("Resize", () => resizeVolume(volume)),
    button("Cap", () => capVolume(volume)),
    hasSpareDrive() && button("Move", () => moveVolume(volume)),
    inCluster() && (volume.move && volume.move.group !== volume.group ? button("Cancel move", () => cancelMove(volume)) : button("Move", () => regroupVolume(volume))),
    volume.snapshots > 0 && !volume.deleted && dangerButton("Keep only snapshots", () => deleteKeepingSnapshots(volume)),
    dangerButton("Delete", () => askToDelete("volumes", volume.name, "Its data is lost for good. Its clones stay.", volume.snapshots)),
  ]),
];

function snapshotRow(snapshot, volume) {
  const { name } = snapshot;
  return tableRow(VOLUME_COLUMNS, [
    wrapped(name), bytes(snapshot.size), bytes(snapshot.live), wrapped(moment(snapshot.taken)), grantsCell(name), "",
    ...volumeTraffic.map(column => column.cell(snapshot)),
    actions(
      button("Clone", () => clone(name)),
      button("Back up", () => backUp(name)),
      button("Export", () => exportVolume(name)),
      button("Roll back", () => rollBack(snapshot, volume)),
      dangerButton("Delete", () => askToDelete("snapshots", name, "The snapshot is lost for good. Its clones stay.", 0))),
  ], name, "snapshot");
}

function showVolumes() {
  showTable("#volumes", VOLUME_COLUMNS, catalog.volumes, {
    keyOf: volume => volume.name,
    ifEmpty: "There is no volume yet.",
    below: volume => !expanded.has(volume.name) ? []
      : catalog.snapshots.filter(snapshot => snapshot.volume === volume.name).map(snapshot => snapshotRow(snapshot, volume)),
  });
}

$("#new-volume").onclick = newVolume;
