// The served page: the list of reports, search across them, upload and export.
// The address's fragment says what is on show, so the back button works.

const token = new URLSearchParams(location.search).get("token");
const home = el("main", { id: "home" });
const toast = el("p", { id: "toast", role: "status", hidden: true });
let turn = Promise.resolve();
let toastTimer;

async function request(path, method = "GET", body = undefined) {
  const response = await fetch(`/api/${path}`, { method, body, headers: { Authorization: `Bearer ${token}` } })
    .catch(() => Promise.reject(new Error("The server does not answer. Is threatloom serve still running?")));
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const api = async (...parts) => (await request(...parts)).json();
const inTurn = (action) => () => (turn = turn.then(action).catch((error) => say(error.message, "failure")));
const go = (place) => (location.hash = new URLSearchParams(place));

/** A failure or a wait stays until it is clicked or replaced. */
function say(message, className = "") {
  clearTimeout(toastTimer);
  Object.assign(toast, { textContent: message, className, hidden: false, onclick: () => (toast.hidden = true) });
  if (!className) toastTimer = setTimeout(toast.onclick, 3000);
}

function showHome(title, byline, ...content) {
  showHeading(title, [byline]);
  showAlert();
  byId("report").hidden = true;
  home.hidden = false;
  fill(home, content);
}

async function showReports(offset) {
  const { reports, total, next } = await api(`reports?offset=${offset}`);
  const rows = reports.map((report) => row([
    [el("strong", {}, report.title), !report.complete && badge("incomplete", "hedged")],
    muted(report.publisher), muted(report.date), tlpBadge(report.tlp), report.entities, report.facts, report.decisions,
  ], () => go({ report: report.id })));
  showHome(pageData.name, count(total, "report"), total
    ? [grid(["Report", "Publisher", "Date", "Marking", "Entities", "Facts", "Decisions"], rows), next > 0 && button("Older reports", () => go({ offset: next }))]
    : el("p", { className: "empty" }, "No reports yet. Press Upload, or drop files here."));
}

async function showSearch(query) {
  const { entities, passages } = await api(`search?${new URLSearchParams({ query })}`);
  const things = entities.map((thing) => row(
    [el("strong", {}, thing.name), thing.kind, muted(thing.other_names.join(", ")), thing.reports],
    () => go({ entity: thing.id }),
  ));
  const texts = passages.map((found) => row([found.source, tlpBadge(found.tlp), muted(found.text)], () => go({ report: found.report })));
  showHome(
    `Search: ${query}`, pageData.name,
    things.length > 0 && grid(["Entity", "Kind", "Also called", "Reports"], things),
    texts.length > 0 && grid(["Report", "Marking", "Passage"], texts),
    !things.length && !texts.length && el("p", { className: "empty" }, "No entity or report has all of these words."),
  );
}

async function showEntity(id) {
  const { entity, statements, similar, more } = await api(`entities/${encodeURIComponent(id)}`);
  const end = (thing) => (thing.id === entity.id ? thing.name : [button(thing.name, () => go({ entity: thing.id }), "link"), el("br"), muted(thing.kind)]);
  const source = ({ report, fact, evidence, source, date, tlp }) => el(
    "blockquote", {}, button(shorten(evidence[0].text, 260), () => go({ report, fact }), "link"), el("br"),
    muted([source, date].filter(Boolean).join(" · ")), tlpBadge(tlp),
  );
  const rows = statements.map((said) => row([
    end(said.subject), [muted(said.relation), said.modality === "hedged" && badge("hedged")],
    said.object ? end(said.object) : said.value, said.reports, said.sources.map(source),
  ]));
  const table = grid(["Subject", "Relation", "Object", "Reports", "Who says so"], rows);
  const narrow = el("input", { type: "search", placeholder: "Narrow by relation, name or kind", ariaLabel: "Narrow" });
  narrow.oninput = () => rows.forEach((line) => {
    const said = [...line.cells].slice(0, 3).map((cell) => cell.textContent).join(" ").toLowerCase();
    line.hidden = !narrow.value.toLowerCase().split(" ").every((word) => said.includes(word));
  });
  const about = [entity.kind, ...entity.other_names, count(entity.reports, "report")].join(" · ");
  const namesakes = similar.length > 0 && el("p", {}, muted("Not joined with: "), similar.map((thing) => [
    button(`${thing.name} (${thing.kind})`, () => go({ entity: thing.id }), "chip"), " ",
  ]));
  showHome(entity.name, about, namesakes, narrow, table, more && el("p", { className: "empty" }, "Only the most reported are here; threatloom show lists the rest."));
}

async function route() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (place.entity) return showEntity(place.entity);
  if (place.search) return showSearch(place.search);
  if (!place.report) return showReports(Number(place.offset) || 0);
  const view = await api(`reports/${encodeURIComponent(place.report)}`);
  home.hidden = true;
  review.pane.show(view);
  review.selectFact(place.fact);
}

/** One bad file does not stop the rest. */
async function upload(files) {
  const failures = [];
  let stored;
  for (const [index, file] of files.entries()) {
    say(`Reading ${file.name} (${index + 1} of ${files.length})…`, "waiting");
    await api(`reports?${new URLSearchParams({ name: file.name })}`, "POST", file)
      .then((report) => (stored = report), (error) => failures.push(error.message));
  }
  history.pushState(null, "", files.length === 1 && stored ? `#report=${stored.id}` : "#");
  await route();
  if (failures.length) say(failures.join("\n"), "failure");
  else say(`Added ${count(files.length, "report")}.`);
}

async function download() {
  const report = home.hidden && review.pane.view;
  const choice = await ask("Export, with your decisions applied", [
    { name: "format", label: "Format", choices: Object.keys(pageData.formats).map((format) => [format, format]) },
    { name: "report", label: "Of", choices: [report && [report.id, "This report"], ["", "The whole workspace"]].filter(Boolean) },
    { name: "tlp", label: "Up to", choices: pageData.levels.toReversed().map((level) => [level, `TLP:${level.toUpperCase()}`]) },
  ], muted("Reports with no TLP marking count as clear."));
  if (!choice) return;
  const href = URL.createObjectURL(await (await request(`export?${new URLSearchParams(choice)}`)).blob());
  el("a", { href, download: `threatloom-${choice.format}${pageData.formats[choice.format]}` }).click();
  URL.revokeObjectURL(href);
}

function help() {
  const keys = [
    ["j k", "Next and previous fact"], ["1 2", "The fact's subject and object"], ["/", "Find"],
    ...review.commands.map(({ key, label }) => [key, label]),
  ];
  return dialog("Keys", grid([], keys.map(([key, label]) => row([el("kbd", {}, key), label]))), () => null);
}

const review = new Review(inTurn);
const search = el("input", { type: "search", placeholder: "Search all reports", ariaLabel: "Search all reports" });
const picker = el("input", { type: "file", multiple: true, hidden: true });
const uploadInTurn = (files) => files.length && inTurn(() => upload(files))();

search.onkeydown = ({ key }) => {
  if (key !== "Enter" || !search.value.trim()) return;
  go({ search: search.value.trim() });
  search.blur();
};
picker.onchange = () => {
  uploadInTurn([...picker.files]);
  picker.value = "";
};
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  uploadInTurn([...event.dataTransfer.files]);
});
addEventListener("hashchange", inTurn(route));
onKeys((key) => {
  const action = key === "?" ? help : home.hidden ? review.actionFor(key) : key === "/" && (() => search.select());
  return action && inTurn(action);
});
fill(byId("actions"), search, picker, button("Reports", () => go({})), button("Upload", () => picker.click()), button("Export", inTurn(download)), button("Keys", inTurn(help)));
document.body.append(home, toast);
inTurn(route)();
