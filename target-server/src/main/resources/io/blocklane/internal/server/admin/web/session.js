// Signing in, and keeping up with the server. The token lives as long as the tab, and no cookie carries it.

const CATALOG_MILLIS = 3000;
const RETRY_MILLIS = 2000;
// A frozen server still has its connections accepted, so only a timeout can tell. It takes up to 2 s over a status.
const STATUS_TIMEOUT_MILLIS = 5000;
const READ_TIMEOUT_MILLIS = 30000;

const pause = millis => new Promise(resume => setTimeout(resume, millis));
const path = (...segments) => segments.map(encodeURIComponent).join("/");
// `outage` is when the server last gave a status, while it gives none.
let caller, latest, catalog, catalogFailure, outage;
let lastStatusAt = Date.now();
let refreshes = 0;

// A change may take any time, and giving it up would not stop it, so only a read has a timeout.
async function api(method, route, body, timeout = READ_TIMEOUT_MILLIS) {
  const headers = { Authorization: "Bearer " + sessionStorage.token };
  const signal = method === "GET" ? AbortSignal.timeout(timeout) : null;
  let response, answer;
  try {
    response = await fetch("v1/" + route, { method, headers, signal, body: JSON.stringify(body) });
    answer = await response.json();
  } catch {
    throw new Error("The server does not answer." + (method === "GET" ? "" : " The change may have been made all the same: check when it is back."));
  }
  if (response.status === 401 && caller) signOut();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function signOut() {
  sessionStorage.clear();
  location.reload();
}

async function readCatalog() {
  const [volumes, exports, hosts, tokens, scrub, cluster, drives, schedules, jobs] =
    await Promise.all(["volumes", "exports", "hosts", "tokens", "scrub?cluster=true", "cluster", "drives", "schedules", "backup-jobs"].map(route => api("GET", route)));
  const open = volumes.filter(volume => expanded.has(volume.name));
  const snapshots = (await Promise.all(open.map(volume => api("GET", path("volumes", volume.name, "snapshots"))))).flat();
  return { volumes, exports: new Map(exports.map(one => [one.volume, one])), hosts, tokens, scrub, cluster, drives, snapshots, schedules, jobs };
}

async function refresh() {
  const turn = ++refreshes;
  const outcome = await readCatalog().then(read => ({ read }), failure => ({ failure }));
  // An answer from before a change may arrive after one from after it.
  if (turn !== refreshes) return;
  catalog = outcome.read ?? catalog;
  catalogFailure = outcome.failure?.message;
  // The dialogs offer what the catalog has.
  document.querySelectorAll(".title .primary").forEach(one => one.disabled = !catalog);
  draw();
}

// The server takes a second over each, which sets the pace.
async function measure() {
  const status = await api("GET", "status?cluster=true", undefined, STATUS_TIMEOUT_MILLIS).catch(() => null);
  if (status) lastStatusAt = Date.now();
  outage = status ? null : lastStatusAt;
  latest = status ?? (latest && { ...latest, volumes: {}, connections: [] });
  charts.forEach(add => add(status?.rates ?? null));
  draw();
  if (!status) await pause(RETRY_MILLIS);
}

async function repeat(step, millis) {
  for (;;) await (document.hidden ? pause(RETRY_MILLIS) : step().finally(() => pause(millis)).catch(reportError));
}

async function signIn() {
  try {
    caller = await api("GET", "caller");
  } catch (failure) {
    sessionStorage.clear();
    $("#sign-in .error").textContent = sentence(failure.message);
    $("#sign-in").hidden = false;
    return;
  }
  document.body.classList.toggle("read-only", caller.read_only);
  $("#sign-in").hidden = true;
  $("#session").hidden = $("main").hidden = false;
  repeat(measure, 0);
  repeat(refresh, CATALOG_MILLIS);
}

$("#sign-out").onclick = signOut;
$("#sign-in").onsubmit = event => {
  event.preventDefault();
  sessionStorage.token = event.target.token.value.trim();
  signIn();
};
if (sessionStorage.token) signIn();
else $("#sign-in").hidden = false;
