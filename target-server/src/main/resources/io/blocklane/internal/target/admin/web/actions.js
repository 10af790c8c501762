// The everyday actions, each a dialog over one request.

const path = (...segments) => segments.map(encodeURIComponent).join("/");
const words = text => text.split(/[\s,]+/).filter(Boolean);
const nameField = (value = "") => field("Name", "name", { required: true, value });
const sizeField = (label = "Size") => field(label, "size", { required: true, placeholder: "100G" });
const writeBackField = () =>
  checkbox("Write-back: faster, but what hosts have not flushed is lost if the server loses power", "write_back");

// What destroys data has its name typed out.
function destroy(title, consequence, name, verb, request) {
  dialog(title, [el("p", {}, consequence), field(`Type ${name} to confirm`, "name", { required: true })], verb, form => {
    if (form.name.trim().toLowerCase() !== name) throw new Error("That is another name.");
    return request();
  }, "failing");
}

function newVolume() {
  dialog("New volume", [nameField(), sizeField(), choice("Block size", "block_size", [[512, "512"], [4096, "4096"]]), ...inCluster() ? placementFields() : [writeBackField()]], "Create",
    form => api("POST", "volumes", { name: form.name.trim(), size: parseSize(form.size), block_size: +form.block_size, write_back: !!form.write_back,
      replicas: form.group_with ? null : +form.replicas || null, group_with: form.group_with?.trim() || null }));
}

function growVolume(name) {
  dialog("Grow " + name, sizeField("New size"), "Grow", form => api("PUT", path("volumes", name, "size"), { size: parseSize(form.size) }));
}

function deleteVolume(name) {
  destroy("Delete " + name, "Its data is lost for good. Its exports and snapshots have to go first.", name, "Delete",
    () => api("DELETE", path("volumes", name)));
}

function takeSnapshot(volume) {
  const stamp = new Date().toISOString().slice(0, 19).replaceAll(":", "").replace("T", "-");
  dialog("Snapshot of " + volume, nameField(stamp), "Take snapshot", async form => {
    await api("POST", "snapshots", { names: [volume + "@" + form.name.trim()] });
    expanded.add(volume);
  });
}

function cloneSnapshot(from) {
  dialog("Clone " + from, [nameField(), !inCluster() && writeBackField()], "Clone",
    form => api("POST", "volumes", { name: form.name.trim(), from, write_back: !!form.write_back }));
}

function rollBack({ name, volume }) {
  destroy("Roll back to " + name, `What ${volume} holds now is lost. Its later snapshots stay.`, volume, "Roll back",
    () => api("POST", path("snapshots", name, "rollback")));
}

function deleteSnapshot(name) {
  destroy("Delete " + name, "The snapshot is lost for good. Its clones stay.", name, "Delete", () => api("DELETE", path("snapshots", name)));
}

function exportVolume(volume) {
  const hosts = [...catalog.hosts.map(host => [host.name, host.name]), ["", "Any host that can reach the server"]];
  dialog("Export " + volume, [choice("To", "host", hosts), checkbox("Read-only", "read_only")], "Export",
    form => api("POST", "exports", { volume, host: form.host || null, any_host: !form.host, read_only: !!form.read_only }));
}

// One host's export: how to attach it, and the way to withdraw it.
async function showExport(volume, host) {
  const recipes = await api("GET", path("exports", volume, "commands") + (host ? "?host=" + encodeURIComponent(host) : ""));
  const warnings = catalog.exports.find(one => one.volume === volume)?.warnings ?? [];
  const withdraw = () => dialog(`Withdraw ${volume} from ${host ?? "any host"}`, el("p", {}, "An attached host loses it at once. The data stays."), "Withdraw", async () => {
    await api("DELETE", host ? path("exports", volume, "hosts", host) : path("exports", volume, "any-host"));
    document.querySelectorAll("dialog").forEach(box => box.close());
  }, "failing");
  dialog(`${volume} on ${host ?? "any host"}`, [
    ...warnings.map(text => el("p", { className: "notice degraded" }, text)),
    ...recipes.map((recipe, i) => el("details", { open: i === 0 }, el("summary", {}, recipe.title), el("pre", {}, recipe.text))),
    el("p", {}, button("Withdraw this export", withdraw)),
  ], null);
}

function newHost() {
  dialog("New host", [
    nameField(),
    field("IQNs", "iqns", { placeholder: "From /etc/iscsi/initiatorname.iscsi" }),
    field("SRP port ids", "srp_port_ids", { placeholder: "Optional" }),
    field("Networks", "networks", { placeholder: "Optional, like 192.0.2.0/24" }),
    field("CHAP user", "user", { placeholder: "Optional" }),
    field("CHAP secret", "secret", { type: "password", autocomplete: "new-password" }),
  ], "Create", form => api("POST", "hosts", {
    name: form.name.trim(), iqns: words(form.iqns), srp_port_ids: words(form.srp_port_ids), networks: words(form.networks),
    chap: form.user || form.secret ? { user: form.user, secret: form.secret } : null,
  }));
}

function deleteHost(name) {
  dialog("Delete " + name, el("p", {}, "It loses its volumes at once. Their data stays."), "Delete", () => api("DELETE", path("hosts", name)), "failing");
}

function startScrub() {
  dialog("Scrub", el("p", {}, "This reads every stored block and checks it, while hosts go on."), "Start", () => api("POST", "scrub"));
}

$("#new-volume").onclick = newVolume;
$("#new-host").onclick = newHost;
$("#start-scrub").onclick = startScrub;
