// The schedules, which take snapshots and backups and delete the old ones.

const TIERS = ["last", "hourly", "daily", "weekly", "monthly"];
const SECONDS = { w: 604800, d: 86400, h: 3600, m: 60, s: 1 };
const NO_SCHEDULE = { volumes: [], labels: {}, every_seconds: 3600, cron: null, time_zone: "", keep: { last: 24 }, keep_local: 0, backup_to: null, paused: false };

function interval(seconds) {
  const [unit, length] = Object.entries(SECONDS).find(([, candidate]) => seconds % candidate === 0);
  return seconds / length + unit;
}

function timing(text) {
  const [, digits, unit] = /^(\d+) *([wdhms])$/.exec(text.trim()) ?? [];
  if (!unit && text.trim().split(/\s+/).length < 5) throw new Error(`'${text}' is neither an interval like 15m or 1h, nor a calendar like 30 2 * * *`);
  return unit ? { every_seconds: digits * SECONDS[unit] } : { cron: text };
}

const countField = (label, name, value) => field(label, name, { type: "number", min: 0, value: value || "" });

const scheduleFields = schedule => [
  field("Volumes", "volumes", { value: schedule.volumes.join(" "), placeholder: "Their names" }),
  field("And those with all these labels", "labels", { value: labelWords(schedule.labels).join(" "), placeholder: "Optional, like tier=gold" }),
  field("Interval or calendar", "when", { required: true, value: schedule.cron ?? interval(schedule.every_seconds), placeholder: "1h, or 30 2 * * mon-fri" }),
  field("Time zone", "time_zone", { value: schedule.time_zone, placeholder: "The server's" }),
  TIERS.map(tier => countField("Keep " + tier, tier, schedule.keep[tier])),
  repositoryFields(schedule.backup_to ?? "", false),
  countField("With backups, keep only this many snapshots on the server", "keep_local", schedule.keep_local),
  checkbox("Paused", "paused", { checked: schedule.paused }),
];

// A repository is replaced whole, so one that is left as it is must not be sent.
function backupChange(form, before) {
  const repository = repositoryIn(form);
  if (!repository.url) return { no_backup: true };
  if (repository.url === before.backup_to && !repository.s3 && !repository.key) return {};
  if (before.encrypted && !repository.key) throw new Error("The backups are encrypted. To change the repository or its credentials, enter the encryption key too.");
  return { backup_to: repository };
}

const scheduleRequest = (form, before) => ({
  volumes: words(form.volumes), labels: parseLabels(form.labels), ...timing(form.when), time_zone: form.time_zone.trim() || null,
  keep: Object.fromEntries(TIERS.map(tier => [tier, +form[tier]])), keep_local: +form.keep_local, paused: !!form.paused,
  ...backupChange(form, before),
});

function newSchedule() {
  ask("New schedule", [nameField(), scheduleFields(NO_SCHEDULE)], "Create",
    form => api("POST", "schedules", { name: form.name.trim(), ...scheduleRequest(form, NO_SCHEDULE) }));
}

function editSchedule(schedule) {
  ask("Edit " + schedule.name, [scheduleFields(schedule), hint("If it keeps fewer, the next run deletes the others.")], "Save",
    form => api("PUT", path("schedules", schedule.name), scheduleRequest(form, schedule)));
}

function runSchedule({ name }) {
  ask("Run " + name, paragraph("This takes its snapshots now, and deletes those that expire by it."), "Run", () => api("POST", path("schedules", name, "runs")));
}

function deleteSchedule({ name }) {
  ask("Delete " + name, paragraph("Its snapshots and backups stay until you delete them."), "Delete", () => api("DELETE", path("schedules", name)), { tone: "failing" });
}

const scheduleState = ({ failures, paused, next_run }) => failures.length ? [badge("failed", "failing"), " ", wrapped(failures.map(sentence).join(" "))]
  : paused ? badge("paused", "degraded") : wrapped("next: " + moment(next_run));

function showSchedules() {
  showTable("#schedules", [
    textColumn("Name", schedule => schedule.name),
    textColumn("Volumes", ({ covers }) => covers.length > 5 ? plural(covers.length, "volume") : covers.join(", ") || "none"),
    textColumn("When", schedule => schedule.cron ?? "every " + interval(schedule.every_seconds)),
    textColumn("Keeps", ({ keep }) => TIERS.filter(tier => keep[tier]).map(tier => `${keep[tier]} ${tier}`).join(", ")),
    textColumn("Backups", ({ backup_to, encrypted }) => (backup_to ?? "–") + (encrypted ? " (encrypted)" : "")),
    { title: "Last run", cell: ({ last_run }) => last_run ? wrapped(moment(last_run)) : "–", order: ({ last_run }) => last_run ?? "" },
    { title: "State", cell: scheduleState },
    actionColumn(schedule => [
      button("Run", () => runSchedule(schedule)),
      button("Edit", () => editSchedule(schedule)),
      dangerButton("Delete", () => deleteSchedule(schedule)),
    ]),
  ], catalog.schedules, { keyOf: schedule => "schedule " + schedule.name, ifEmpty: "There is no schedule yet, so snapshots and backups happen only when you ask." });
}

$("#new-schedule").onclick = newSchedule;
