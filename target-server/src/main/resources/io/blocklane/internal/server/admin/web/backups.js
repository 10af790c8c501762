// Backups to a repository, and restores from one. The server never gives a repository's secrets back.

function repositoryFields(url = "", required = true) {
  const secret = (label, name, placeholder = "") => field(label, name, { type: "password", autocomplete: "new-password", placeholder });
  return [
    field("Repository", "url", { required, value: url, placeholder: "s3://BUCKET/PREFIX, or file:///DIRECTORY" }),
    el("details", {}, el("summary", {}, "Credentials and encryption"),
      hint("Without credentials, the server uses its own AWS_* variables."),
      field("S3 endpoint", "endpoint", { placeholder: "Empty for Amazon" }),
      field("Region", "region", { placeholder: "us-east-1" }),
      field("Access key id", "access_key_id"),
      secret("Secret access key", "secret_access_key"),
      secret("Encryption key", "key", "Optional, from blocklane backup key")),
  ];
}

function repositoryIn(form) {
  const given = name => form[name].trim() || null;
  const s3 = Object.fromEntries(["endpoint", "region", "access_key_id", "secret_access_key"].map(name => [name, given(name)]));
  return { url: form.url.trim(), key: given("key"), s3: Object.values(s3).some(Boolean) ? s3 : null };
}

function backUp(volume) {
  ask("Back up " + volume, [repositoryFields(), hint("Only what the repository lacks is sent.")], "Start",
    form => api("POST", "backups", { volume, repository: repositoryIn(form) }));
}

function restore() {
  ask("Restore a backup", [
    field("New volume", "name", { required: true }),
    field("From", "from", { placeholder: "VOLUME or VOLUME@SNAPSHOT; by default the newest of the same name" }),
    repositoryFields(),
  ], "Start", form => api("POST", "restores", { volume: form.name.trim(), from: form.from.trim() || null, repository: repositoryIn(form) }));
}

function cancelJob({ id, kind, volume }) {
  ask(`Cancel the ${kind} of ${volume}`, paragraph(kind === "backup" ? "The next backup of the volume resumes it." : "The volume stays as it was."),
    "Cancel the " + kind, () => api("DELETE", path("backup-jobs", id)));
}

const jobState = ({ state, error, position, size }) =>
  error ? [badge("failed", "failing"), " ", wrapped(sentence(error))] : state === "running" ? ["running", bar(position / size)] : state;

function showBackupJobs() {
  showTable("#backups", [
    textColumn("Snapshot", job => `${job.volume}@${job.snapshot}`),
    textColumn("Kind", job => job.kind),
    textColumn("Repository", job => job.url),
    numberColumn("Data", job => job.moved_bytes, bytes),
    { title: "State", cell: jobState },
    actionColumn(job => job.state === "running" && dangerButton("Cancel", () => cancelJob(job))),
  ], catalog.jobs.slice(-10).reverse(), { keyOf: job => job.id, ifEmpty: "None has run on this server since it started." });
}

$("#restore").onclick = restore;
