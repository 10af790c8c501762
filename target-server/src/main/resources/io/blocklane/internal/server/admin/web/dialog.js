// Dialogs and their fields.

const field = (label, name, properties = {}) => el("label", {}, label, el("input", { name, autocomplete: "off", ...properties }));
const checkbox = (label, name, properties = {}) => el("label", {}, el("input", { name, type: "checkbox", ...properties }), label);
const choice = (label, name, options) =>
  el("label", {}, label, el("select", { name }, options.map(([value, text]) => el("option", { value }, text))));
const nameField = (value = "") => field("Name", "name", { required: true, value });

// Text to paste elsewhere.
function copyable(text) {
  const copy = button("Copy", () => navigator.clipboard.writeText(text).then(() => "Copied", () => "Select it, and copy")
    .then(outcome => copy.textContent = outcome), "");
  return el("div", { className: "copyable" }, copy, el("pre", {}, text));
}

function openDialog(title, content, ...buttons) {
  const form = el("form", {}, el("h2", {}, title), content, actions(buttons));
  const box = document.body.appendChild(el("dialog", { ariaLabel: title, onclose: () => box.remove() }, form));
  box.showModal();
  return { box, form };
}

function inform(title, content) {
  const { box } = openDialog(title, content, button("Close", () => box.close(), ""));
}

// Stays open, with the reason, if `submit` fails. `next` gets what that returned, once the dialog has closed.
function ask(title, content, verb, submit, { tone = "", next = () => {} } = {}) {
  const error = el("p", { className: "error", role: "alert" });
  const progress = el("p", { className: "hint", role: "status", hidden: true }, "The server is working on it. It cannot be cancelled now.");
  const dismiss = button("Cancel", () => box.close(), "");
  const confirm = el("button", { className: "primary " + tone }, verb);
  const { box, form } = openDialog(title, [content, error, progress], dismiss, confirm);
  const setBusy = busy => {
    confirm.disabled = busy;
    progress.hidden = !busy;
    dismiss.textContent = busy ? "Hide" : "Cancel";
  };
  form.onsubmit = async event => {
    event.preventDefault();
    error.textContent = "";
    setBusy(true);
    try {
      const result = await submit(Object.fromEntries(new FormData(form)));
      box.close();
      refresh();
      next(result);
    } catch (failure) {
      if (box.open) error.textContent = sentence(failure.message);
      else inform(title + " failed", paragraph(sentence(failure.message)));
    }
    setBusy(false);
  };
  return form;
}

// What destroys data has its name typed out.
function askToDestroy(title, consequence, name, verb, submit) {
  ask(title, [consequence, field(`Type ${name} to confirm`, "name", { required: true })], verb, form => {
    if (form.name.trim().toLowerCase() !== name) throw new Error("That is another name.");
    return submit(form);
  }, { tone: "failing" });
}
