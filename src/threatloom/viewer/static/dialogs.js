// Dialogs that work from the keyboard. Each resolves with its answer, or with null on Escape.

function dialog(title, content, answer) {
  return new Promise((resolve) => {
    const form = el("form", {}, el("h2", {}, title), content);
    const box = el("dialog", {}, form);
    const finish = (result) => {
      box.remove();
      resolve(result);
    };
    form.onsubmit = (event) => {
      event.preventDefault();
      finish(answer(form));
    };
    box.oncancel = () => finish(null);
    form.append(el("footer", {}, button("Cancel", box.oncancel), el("button", { className: "primary" }, "OK")));
    document.body.append(box);
    box.showModal();
  });
}

/** Pick one of `options`, each a `label` with a `note`, by typing, the arrow keys and Enter. */
function choose(title, options) {
  const MOST_SHOWN = 60;
  const input = el("input", { placeholder: "Type to narrow the list", ariaLabel: title });
  const list = el("select", { size: 10, required: true, ariaLabel: "Choices", ondblclick: () => list.form.requestSubmit() });
  let shown;
  input.oninput = () => {
    const typed = input.value.trim().toLowerCase();
    const rank = ({ label }) => (label.toLowerCase() === typed ? -1 : label.toLowerCase().indexOf(typed));
    shown = options.filter(({ label }) => label.toLowerCase().includes(typed)).sort((a, b) => rank(a) - rank(b)).slice(0, MOST_SHOWN);
    fill(list, shown.map(({ label, note }) => el("option", {}, note ? `${label}  ·  ${shorten(note, 80)}` : label)));
    list.selectedIndex = 0;
  };
  input.onkeydown = (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    list.selectedIndex = Math.max(0, Math.min(shown.length - 1, list.selectedIndex + by));
  };
  input.oninput();
  return dialog(title, [input, list], () => shown[list.selectedIndex]);
}

/** Fill in `fields`: text with optional `suggestions`, or one of `choices` as [value, label]. */
function ask(title, fields, intro) {
  const controls = fields.map(({ name, label, value = "", required = false, placeholder = "", choices, suggestions }) => {
    if (choices) {
      const options = choices.map(([choice, text]) => el("option", { value: choice, selected: choice === value }, text));
      return el("label", {}, label, el("select", { name }, options));
    }
    const input = el("input", { name, value, required, placeholder, autocomplete: "off" });
    if (suggestions) input.setAttribute("list", suggestions);
    return el("label", {}, label, input);
  });
  return dialog(title, [intro, controls], (form) => Object.fromEntries(new FormData(form)));
}
