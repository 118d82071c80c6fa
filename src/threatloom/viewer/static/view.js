// One report's four panes, kept in step through one selection.

class ReportView {
  /** `extras` may add `tables(view)` and `actions(selected)`, as review does. */
  constructor(extras = {}) {
    this.extras = extras;
    this.on = {
      fact: (fact) => this.selectFact(fact),
      entity: (entity) => this.selectEntity(entity),
      sentence: (facts, piece) => this.selectSentence(facts, piece),
      rejected: (item, id) => this.select({ rows: [id], spans: item.evidence, card: this.details.rejected(item) }),
      nothing: () => this.select({ card: this.details.overview() }),
    };
    this.graph = new GraphPane(byId("graph"), { ...this.on, fact: (fact) => this.selectFact(fact, "graph") });
    this.text = new TextPane(byId("text"), this.on);
    this.tables = new TablePane(byId("tabs"), byId("table"));
    this.filters = new Filters(() => this.refresh());
    byId("arrange").onclick = () => this.graph.arrange();
    byId("find").onchange = ({ target }) => this.find(target.value.trim().toLowerCase());
    this.keys = {
      j: () => this.step(1),
      k: () => this.step(-1),
      1: () => this.selectEnd("subject"),
      2: () => this.selectEnd("object"),
      "/": () => byId("find").select(),
      Escape: () => this.on.nothing(),
    };
  }

  /** Another report starts afresh. The same one, after a decision, keeps its layout and filters. */
  show(view) {
    const afresh = view.id !== this.view?.id;
    const classes = grouped(view.entities, (entity) => [entity.class]);
    colourClasses(classes);
    view.entity = new Map(view.entities.map((entity) => [entity.id, entity]));
    view.factsOf = grouped(view.facts, (fact) => [fact.subject, fact.object]);
    Object.assign(this, { view, details: new Details(view, this.text, this.on) });
    showHeading(view.title, [view.publisher, view.date, view.source], view.tlp);
    showAlert(view.incomplete.length > 0 && `This report was only partly processed: ${view.incomplete.join(" ")}`);
    byId("report").hidden = false;
    fill(byId("names"), view.entities.map((entity) => el("option", { value: entity.name })));
    this.text.show(view);
    if (afresh) {
      this.filters.reset();
      this.selected = {};
      byId("text").scrollTop = 0;
    }
    this.filters.showClasses(classes);
    this.refresh(afresh);
  }

  refresh(afresh = false) {
    const { entities, facts } = this.filters.apply(this.view);
    this.facts = facts;
    this.graph.show(entities, facts, afresh);
    byId("blank").hidden = entities.length > 0;
    this.text.offer(facts);
    this.tables.show([...tablesOf(this.view, facts, this.on), ...(this.extras.tables?.(this.view) ?? [])]);
    const fact = facts.find(({ id }) => id === this.selected.fact?.id);
    const entity = this.view.entity.get(this.selected.entity?.id);
    if (fact) this.selectFact(fact);
    else if (entity) this.selectEntity(entity);
    else this.on.nothing();
  }

  /** The pane that a click came `from` stays still. */
  select(selected) {
    const { facts = [], entity, spans = [], names = [], rows, card, from } = (this.selected = selected);
    const ids = facts.map((fact) => fact.id);
    this.graph.light(ids, [entity?.id, ...facts.flatMap((fact) => [fact.subject, fact.object])], from !== "graph");
    this.text.light(spans, names, from !== "text");
    this.tables.light(rows ?? ids, true);
    fill(byId("details"), el("div", { className: "card" }, card), this.extras.actions?.(selected));
  }

  selectFact(fact, from) {
    const ends = [fact.subject, fact.object].map((id) => this.view.entity.get(id));
    const inEvidence = ([start, end]) => fact.evidence.some((span) => span[0] <= start && end <= span[1]);
    const names = ends.flatMap((end) => (end && end.origin !== "techniques" ? end.mentions.filter(inEvidence) : []));
    this.position = this.facts.indexOf(fact);
    this.select({ fact, facts: [fact], spans: fact.evidence, names, from, card: this.details.fact(fact) });
  }

  selectSentence(facts, { start }) {
    if (facts.length === 1) return this.selectFact(facts[0], "text");
    const spans = facts.flatMap((fact) => fact.evidence).filter((span) => span[0] <= start && start < span[1]);
    this.position = this.facts.indexOf(facts[0]) - 1;
    this.select({ facts, spans, from: "text", card: this.details.sentence(facts) });
  }

  selectEntity(entity) {
    const facts = this.facts.filter((fact) => [fact.subject, fact.object].includes(entity.id));
    this.select({ entity, facts, rows: [entity.id], spans: entity.mentions, card: this.details.entity(entity, facts) });
  }

  selectEnd(end) {
    const entity = this.view.entity.get(this.selected.fact?.[end]);
    if (entity) this.selectEntity(entity);
  }

  step(by) {
    const current = this.selected.facts ? this.position ?? -1 : -1;
    const fact = this.facts[Math.max(0, Math.min(this.facts.length - 1, current + by))];
    if (fact) this.selectFact(fact);
  }

  find(words) {
    const named = (test) => this.view.entities.find((e) => [e.name, ...e.aliases].some((name) => test(name.toLowerCase())));
    const entity = words && (named((name) => name === words) ?? named((name) => name.includes(words)));
    if (!entity) return;
    this.selectEntity(entity);
    byId("find").blur();
  }
}

function showHeading(title, byline, tlp) {
  document.title = `${title} · Threatloom`;
  fill(byId("title"), title);
  fill(byId("byline"), byline.filter((part) => part && part !== title).join(" · "));
  fill(byId("tlp"), tlpBadge(tlp));
}

function showAlert(message) {
  Object.assign(byId("alert"), { textContent: message || "", hidden: !message });
}

/** Single keys act, unless the reader is typing or a dialog is open. */
function onKeys(actionFor) {
  addEventListener("keydown", (event) => {
    const typing = event.target.closest("input:not([type=range], [type=checkbox]), select, textarea, dialog");
    const action = !typing && !event.ctrlKey && !event.metaKey && !event.altKey && actionFor(event.key);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || "jk".includes(event.key)) action(); // a key held down decides only once
  });
}
