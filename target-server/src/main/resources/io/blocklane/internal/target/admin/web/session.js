// Signing in, and keeping up with the server. The token lives as long as the tab, and no cookie carries it.

const CATALOG_MILLIS = 3000;
const RETRY_MILLIS = 2000;
const pause = millis => new Promise(resume => setTimeout(resume, millis));
let caller, latest, catalog;
let refreshes = 0;

async function api(method, route, body) {
  const headers = { Authorization: "Bearer " + sessionStorage.token };
  const response = await fetch("v1/" + route, { method, headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (response.status === 401 && caller) signOut();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function signOut() {
  sessionStorage.clear();
  location.reload();
}

async function refresh() {
  const turn = ++refreshes;
  const [volumes, exports, hosts, scrub, cluster] = await Promise.all(["volumes", "exports", "hosts", "scrub", "cluster"].map(route => api("GET", route)));
  const open = volumes.filter(volume => expanded.has(volume.name));
  const snapshots = (await Promise.all(open.map(volume => api("GET", path("volumes", volume.name, "snapshots"))))).flat();
  // An answer from before a change may arrive after one from after it.
  if (turn !== refreshes) return;
  // The dialogs offer what the catalog has.
  if (!catalog) document.querySelectorAll(".title button").forEach(one => one.disabled = false);
  catalog = { volumes, exports, hosts, scrub, cluster, snapshots };
  draw();
}

// The server takes a second over each, which sets the pace.
async function measure() {
  try {
    latest = await api("GET", "status");
  } catch (failure) {
    latest = null;
    showHealth("failing", "No answer", ["The server does not answer, so what is shown here is out of date."]);
    throw failure;
  }
  charts.forEach(add => add(latest.rates));
  draw();
}

async function repeat(step, millis) {
  for (;;) await (document.hidden ? pause(RETRY_MILLIS) : step().then(() => pause(millis), () => pause(RETRY_MILLIS)));
}

async function signIn() {
  try {
    caller = await api("GET", "caller");
  } catch (failure) {
    sessionStorage.clear();
    $("#sign-in .error").textContent = failure.message;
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
