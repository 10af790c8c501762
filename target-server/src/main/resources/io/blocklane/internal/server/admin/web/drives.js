// The drives of this server or node, and which of them a volume is on.

const DRIVE_TONES = { online: "ok", stalled: "degraded" };
const COPY_TONES = { ok: "", moving: "", degraded: "degraded", offline: "failing" };
const hasSpareDrive = () => !inCluster() && catalog.drives.length > 1;
const directoryField = () => field("Directory on the server", "path", { required: true, placeholder: "/srv/blocklane/nvme1" });
const latencyCell = latency => latency ? `${micros(latency.mean_micros)}, p99 ${micros(latency.p99_micros)}` : "–";

function copyFields(copies = 1, anyDrive = "Where there is most room") {
  const usable = catalog.drives.filter(drive => drive.state === "online" && !drive.draining).map(({ name }) => [name, name]);
  const counts = [[1, "1"], [2, "2: a mirror"]];
  return [choice("Copies", "copies", copies === 1 ? counts : counts.reverse()), choice("Drive", "drive", [["", anyDrive], ...usable])];
}

const copiesIn = form => form.copies ? { copies: +form.copies, drives: form.drive ? [form.drive] : [] } : {};

function copiesBadge({ state, drives, progress, problem }) {
  const note = progress ? copying(progress) : problem;
  return [badge((state === "ok" ? "" : state + ": ") + drives.join(" + "), COPY_TONES[state]), note && hint(note)];
}

function moveVolume({ name, copies }) {
  ask("Move " + name, [
    hint("Its snapshots and clones go with it, while hosts go on."),
    copyFields(copies.drives.length, "Where it is"),
  ], "Move", form => api("PUT", path("volumes", name, "copies"), copiesIn(form)));
}

function addDrive() {
  ask("Add a drive", [nameField(), directoryField()], "Add", form => api("POST", "drives", { name: form.name.trim(), path: form.path.trim() }));
}

function replaceDrive({ name }) {
  ask("Replace " + name, [hint(`The new drive gets the volumes of ${name}, which is then removed.`), nameField(), directoryField()], "Replace",
    form => api("POST", path("drives", name, "replacement"), { name: form.name.trim(), path: form.path.trim() }));
}

function drainDrive({ name }) {
  ask("Drain " + name, paragraph("Its volumes move to the other drives, and it gets no new ones."), "Drain",
    () => api("POST", path("drives", name, "drain")));
}

function enableDrive({ name, state }) {
  ask("Enable " + name, paragraph(state === "online" ? "What has not left it yet stays there, and it gets new volumes again."
    : "It is opened again now. Write-back volumes that have no other copy may have lost writes, so detach their hosts first."),
  "Enable", () => api("POST", path("drives", name, "enable")));
}

function removeDrive({ name }) {
  askToDestroy("Remove " + name, paragraph("It has to be drained first. The server's files on it are deleted."), name, "Remove",
    () => api("DELETE", path("drives", name)));
}

function showDrives() {
  showTable("#drives", [
    textColumn("Name", drive => drive.name),
    textColumn("Directory", drive => drive.path),
    { title: "State", cell: drive => [badge(drive.state.replace("_", " "), DRIVE_TONES[drive.state] ?? "failing"), " ",
      drive.draining && badge("draining", "degraded"), " ", wrapped(drive.problem ?? "")] },
    { title: "Used", cell: drive => [bytes(drive.used), bar(drive.used / (drive.used + drive.available))], order: drive => drive.used },
    numberColumn("Available", drive => drive.available, bytes),
    numberColumn("Volumes", drive => drive.volumes.length),
    { title: "Requests", cell: drive => latencyCell(drive.requests), order: drive => drive.requests?.p99_micros ?? 0 },
    { title: "Syncs", cell: drive => latencyCell(drive.syncs), order: drive => drive.syncs?.p99_micros ?? 0 },
    numberColumn("Errors", drive => drive.errors),
    actionColumn(drive => [
      (drive.draining || drive.state !== "online") && button("Enable", () => enableDrive(drive)),
      catalog.drives.length > 1 && !drive.draining && button("Drain", () => drainDrive(drive)),
      button("Replace", () => replaceDrive(drive)),
      catalog.drives.length > 1 && dangerButton("Remove", () => removeDrive(drive)),
    ]),
  ], catalog.drives, { keyOf: drive => "drive " + drive.name });
}

$("#new-drive").onclick = addDrive;
