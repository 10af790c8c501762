// The server as a whole: its health, its capacity, and the scrub.

const HEALTH = { ok: "Healthy", degraded: "Degraded", failing: "Failing" };
const figure = (value, label) => el("span", {}, el("b", {}, value), label);

// The outage goes into the header, which stays in view.
function showHealth() {
  const { state, problems } = outage ? { state: "failing", problems: [] } : latest.health;
  Object.assign($("#health"), { className: "badge " + state, textContent: outage ? "No answer" : HEALTH[state] });
  show($("#outage"), outage && notice(`The server has given no status since ${moment(outage)}, so what is shown here is out of date.`, "failing"));
  show($("#problems"), !outage && [
    [...problems.map(problem => problem.message), latest.failure].filter(Boolean).map(text => notice(text, state)),
    latest.warnings.map(text => notice(sentence(text), "degraded")),
    catalogFailure && notice("The lists below are out of date. " + sentence(catalogFailure), "degraded"),
  ]);
}

function limitSpace({ limit, warn_percent }) {
  ask("Limit on space", [
    field("Past this, writes that need more space fail", "limit", { value: limit ? exactBytes(limit) : "", placeholder: "None: the whole disk" }),
    field("Warn at this percentage of it", "warn_percent", { value: warn_percent, type: "number", min: 1, max: 100, required: true }),
  ], "Save", form => api("PUT", "space", { limit: parseSize(form.limit.trim() || "0"), warn_percent: +form.warn_percent }));
}

function startScrub() {
  ask("Scrub", paragraph("This reads every stored block and checks it, while hosts go on."), "Start", () => api("POST", "scrub?cluster=true"));
}

function stopScrub() {
  ask("Stop the scrub", paragraph("What it has found so far stays known. The next one starts from the beginning."), "Stop", () => api("DELETE", "scrub?cluster=true"));
}

function describeScrub({ state, checked, total, damaged_blocks, repaired_blocks }) {
  const progress = state === "running" ? `at ${Math.min(100, Math.round(100 * checked / (total || 1)))}%` : state;
  return state === "never" ? "" : `Scrub ${progress}: ${plural(damaged_blocks, "damaged block")}` + (repaired_blocks ? `, ${repaired_blocks} repaired` : "");
}

function showCapacity() {
  const { used, available, reclaiming, limit, warning } = latest.space;
  const promised = catalog.volumes.reduce((sum, volume) => sum + volume.size, 0);
  show($("#capacity .title"),
    el("h2", {}, "Capacity"),
    el("span", { className: "hint" }, describeScrub(catalog.scrub)),
    catalog.scrub.state === "running" ? button("Stop scrub", stopScrub) : button("Scrub", startScrub),
    button("Limit", () => limitSpace(latest.space)));
  show($("#capacity .content"),
    el("div", { className: "figures" }, figure(bytes(used), "used"), figure(bytes(available), "available"), figure(bytes(promised), "provisioned"),
      limit > 0 && figure(bytes(limit), inCluster() ? "limit on each node" : "limit"), reclaiming > 0 && figure(bytes(reclaiming), "awaiting reclaim")),
    bar(used / (used + available), warning ? "degraded" : ""));
}

function draw() {
  if (latest || outage) showHealth();
  if (!latest || !catalog) return;
  $("#about").textContent = `Version ${latest.version} · signed in as ${caller.name}${caller.read_only ? " (read-only)" : ""}`;
  showCapacity();
  showDrives();
  showCluster();
  showVolumes();
  showSchedules();
  showBackupJobs();
  showTraffic();
  showAccess();
}
