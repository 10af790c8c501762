// Who has which volume, and the commands that attach it.

const hostName = host => host ?? "any host";
const grantsOf = volume => catalog.exports.get(volume)?.hosts ?? [];

const grantsCell = volume => !grantsOf(volume).length ? "–" : grantsOf(volume).map(({ host, read_only }) =>
  el("div", { key: hostName(host) }, wrapped(hostName(host) + (read_only ? " (read-only)" : "")), " ", button("Attach", () => showCommands(volume, host), "")));

function exportVolume(volume) {
  const groups = [...new Set(catalog.hosts.flatMap(host => host.groups))].map(group => ["@" + group, "The hosts in the group " + group]);
  const hosts = [...catalog.hosts.map(host => [host.name, host.name]), ...groups, ["", "Any host that can reach the server"]];
  const change = el("p", { className: "notice degraded", role: "status" });
  const form = ask("Export " + volume, [
    choice("To", "host", hosts),
    checkbox("Read-only", "read_only"),
    !grantsOf(volume).length && [
      field("Target", "target", { placeholder: "Optional: by default, one named after the volume" }),
      field("LUN", "lun", { type: "number", min: 0, max: 255, placeholder: "Optional" }),
    ],
    change,
  ], "Export", async ({ host, read_only, target, lun }) => {
    await api("POST", "exports",
      { volume, host: host || null, any_host: !host, read_only: !!read_only, target: target?.trim() || null, lun: lun ? +lun : null });
    return host || null;
  }, { next: host => showCommands(volume, host) });

  // A host without a grant of its own has the rights of its groups, or else of any host. They stay as they are unless the admin changes them.
  const { host, read_only } = form.elements;
  const groupGrants = () => grantsOf(volume).filter(grant => catalog.hosts.find(({ name }) => name === host.value)?.groups.some(group => grant.host === "@" + group));
  const grantTo = name => grantsOf(volume).find(grant => grant.host === name);
  const current = () => grantTo(host.value || null) ?? groupGrants().find(grant => !grant.read_only) ?? groupGrants()[0] ?? grantTo(null);
  const explain = () => {
    const before = current()?.read_only;
    change.hidden = before === undefined;
    change.textContent = `It has ${volume} already, ${before ? "read-only" : "writable"}.`
      + (before === read_only.checked ? "" : ` This makes it ${before ? "writable" : "read-only"}, at once.`);
  };
  read_only.onchange = explain;
  host.onchange = () => {
    read_only.checked = current()?.read_only ?? read_only.checked;
    explain();
  };
  host.onchange();
}

async function showCommands(volume, host) {
  const title = `Attach ${volume} on ${hostName(host)}`;
  try {
    const [{ warnings }, recipes] = await Promise.all([
      api("GET", path("exports", volume)),
      api("GET", path("exports", volume, "commands") + (host ? "?host=" + encodeURIComponent(host) : "")),
    ]);
    inform(title, [
      warnings.map(text => notice(text, "degraded")),
      recipes.map((recipe, index) => el("details", { open: index === 0 }, el("summary", {}, recipe.title), copyable(recipe.text))),
      el("p", {}, dangerButton("Withdraw this export", () => withdraw(volume, host))),
    ]);
  } catch (failure) {
    inform(title, paragraph(sentence(failure.message)));
  }
}

function withdraw(volume, host) {
  ask(`Withdraw ${volume} from ${hostName(host)}`, paragraph("An attached host loses it at once. The data stays."), "Withdraw",
    () => api("DELETE", host ? path("exports", volume, "hosts", host) : path("exports", volume, "any-host")),
    { tone: "failing", next: () => document.querySelectorAll("dialog").forEach(box => box.close()) });
}
