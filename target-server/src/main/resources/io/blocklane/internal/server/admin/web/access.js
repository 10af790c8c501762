// The hosts that may use volumes, and the tokens that may use the API.

const NO_HOST = { iqns: [], nqns: [], srp_port_ids: [], networks: [], groups: [], chap_user: null, mutual_chap_user: null };

function hostFields(host) {
  const secret = (label, name, isSet) =>
    field(label, name, { type: "password", autocomplete: "new-password", placeholder: isSet ? "Leave it empty to keep it" : "" });
  return [
    field("IQNs", "iqns", { value: host.iqns.join(" "), placeholder: "From /etc/iscsi/initiatorname.iscsi" }),
    field("NQNs", "nqns", { value: host.nqns.join(" "), placeholder: "From /etc/nvme/hostnqn" }),
    field("SRP port ids", "srp_port_ids", { value: host.srp_port_ids.join(" "), placeholder: "Optional" }),
    field("Networks", "networks", { value: host.networks.join(" "), placeholder: "Optional, like 192.0.2.0/24" }),
    field("Groups", "groups", { value: host.groups.join(" "), placeholder: "Optional: a volume can be exported to a whole group" }),
    field("CHAP user", "user", { value: host.chap_user ?? "", placeholder: "Optional" }),
    secret("CHAP secret", "secret", host.chap_user),
    el("details", { open: !!host.mutual_chap_user }, el("summary", {}, "Mutual CHAP"),
      field("The target's user", "mutual_user", { value: host.mutual_chap_user ?? "" }),
      secret("The target's secret", "mutual_secret", host.mutual_chap_user)),
    el("details", { open: !!host.dhchap }, el("summary", {}, "DH-HMAC-CHAP, for NVMe"),
      secret("The host's key", "dhchap_key", host.dhchap),
      secret("The controller's key", "dhchap_mutual_key", host.mutual_dhchap),
      host.dhchap && checkbox("Turn DH-HMAC-CHAP off", "no_dhchap")),
  ];
}

// The server never gives secrets back, so any change to CHAP takes all of them anew.
function chapChange({ user, secret, mutual_user, mutual_secret }, before) {
  if (!user && !secret && !mutual_secret && (before.chap_user || !mutual_user)) return { no_chap: true };
  if (!secret && !mutual_secret && user === before.chap_user && (mutual_user || null) === before.mutual_chap_user) return {};
  if ([secret, mutual_secret].some(text => text !== text.trim())) throw new Error("A secret begins or ends with a space. Remove that.");
  return { chap: { user, secret, mutual_user: mutual_user || null, mutual_secret: mutual_secret || null } };
}

function dhchapChange({ dhchap_key, dhchap_mutual_key, no_dhchap }, before) {
  if (no_dhchap) return { no_dhchap: true };
  if (!dhchap_key && !dhchap_mutual_key) return {};
  if (!dhchap_key || (before.mutual_dhchap && !dhchap_mutual_key)) throw new Error("To change a DH-HMAC-CHAP key, enter all of the host's keys.");
  return { dhchap: { secret: dhchap_key, mutual_secret: dhchap_mutual_key || null } };
}

const authentication = host => [
  host.chap_user && host.chap_user + (host.mutual_chap_user ? ", mutual" : ""),
  host.dhchap && "DH-HMAC-CHAP" + (host.mutual_dhchap ? ", mutual" : ""),
].filter(Boolean).join("; ") || "off";

const hostRequest = (form, before) => ({
  iqns: words(form.iqns.replace(/\s*=\s*/g, "=")), srp_port_ids: words(form.srp_port_ids), networks: words(form.networks),
  groups: form.groups === before.groups.join(" ") ? undefined : words(form.groups),
  nqns: words(form.nqns), ...chapChange(form, before), ...dhchapChange(form, before),
});

function newHost() {
  ask("New host", [nameField(), hostFields(NO_HOST)], "Create",
    form => api("POST", "hosts?exclusive=true", { name: form.name.trim(), ...hostRequest(form, NO_HOST) }));
}

function editHost(host) {
  ask("Edit " + host.name, [hostFields(host), hint("Sessions that no longer qualify end at once. Without a CHAP user, CHAP is off.")], "Save",
    form => api("PUT", path("hosts", host.name), hostRequest(form, host)));
}

function deleteHost({ name, volumes }) {
  ask("Delete " + name, paragraph(volumes.length
    ? `Its exports of ${volumes.join(", ")} go with it, and it loses those volumes at once. Their data stays.`
    : "Nothing is exported to it."), "Delete", () => api("DELETE", path("hosts", name)), { tone: "failing" });
}

function newToken() {
  ask("New token", [nameField(), checkbox("Read-only: it can look, but change nothing", "read_only"),
    field("Scope", "scope"), hint("With a scope, it reaches only the volumes that tokens of that scope have made.")], "Create",
    form => api("POST", "tokens", { name: form.name.trim(), read_only: !!form.read_only, scope: form.scope.trim() || null }),
    { next: ({ name, token }) => inform("Token " + name, [paragraph("Copy it now. It cannot be shown again."), copyable(token)]) });
}

function revokeToken(name) {
  ask("Revoke " + name, paragraph(name === caller.name ? "You are signed in with it, and will be signed out." : "Whoever uses it is locked out at once."),
    "Revoke", () => api("DELETE", path("tokens", name)), { tone: "failing" });
}

function showAccess() {
  showTable("#hosts", [
    textColumn("Name", host => host.name),
    textColumn("Initiators", host => [...host.iqns, ...host.nqns, ...host.srp_port_ids].join(", ") || "any"),
    textColumn("Networks", host => host.networks.join(", ") || "any"),
    textColumn("CHAP", authentication),
    textColumn("Groups", host => host.groups.join(", ") || "–"),
    textColumn("Volumes", host => host.volumes.join(", ") || "–"),
    actionColumn(host => [button("Edit", () => editHost(host)), dangerButton("Delete", () => deleteHost(host))]),
  ], catalog.hosts, { keyOf: host => host.name, ifEmpty: "There is no host yet. Define one, to export volumes to it alone." });
  showTable("#tokens", [
    textColumn("Name", token => token.name),
    textColumn("Rights", token => token.read_only ? "read-only" : "admin"),
    textColumn("Scope", token => token.scope ?? "–"),
    { title: "Created", cell: token => token.created ? moment(token.created) : "–", order: token => token.created ?? "" },
    // The one without a date is the data directory's own.
    actionColumn(token => token.created && dangerButton("Revoke", () => revokeToken(token.name))),
  ], catalog.tokens, { keyOf: token => "token " + token.name });
}

$("#new-host").onclick = newHost;
$("#new-token").onclick = newToken;
