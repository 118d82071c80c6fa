// Decisions about the report on show. Each goes to the server, which answers with the new graph.

const ROLES = ["malicious", "victim", "reference", "private", "abused-service"];

class Review {
  /** `inTurn` makes an action wait for the one before, so fast typing never decides twice. */
  constructor(inTurn) {
    this.inTurn = inTurn;
    this.pane = new ReportView({ tables: (view) => [this.log(view)], actions: (selected) => this.buttons(selected) });
    const [isItem, isFact, isEntity] = [(s) => s.fact || s.entity, (s) => s.fact, (s) => s.entity];
    this.commands = [
      { key: "a", label: "Accept", needs: isItem, run: () => this.judge("accept") },
      { key: "r", label: "Reject", needs: isItem, run: () => this.judge("reject") },
      { key: "t", label: "Retype", needs: isItem, run: () => this.retype() },
      { key: "h", label: "Hedge", needs: isFact, run: () => this.toggleHedge() },
      { key: "o", label: "Role", needs: (s) => s.entity?.indicator, run: () => this.setRole() },
      { key: "m", label: "Merge", needs: isEntity, run: () => this.merge() },
      { key: "s", label: "Split", needs: isEntity, run: () => this.split() },
      { key: "n", label: "New fact", needs: () => true, run: () => this.addFact() },
      { key: "u", label: "Undo", needs: () => this.pane.view.decisions.length, run: () => this.undo(this.pane.view.decisions.at(-1)) },
    ];
  }

  get item() {
    return this.pane.selected.fact ?? this.pane.selected.entity;
  }

  actionFor(key) {
    const command = this.commands.find((known) => known.key === key);
    return command ? () => command.needs(this.pane.selected) && command.run() : this.pane.keys[key];
  }

  buttons(selected) {
    const offered = this.commands.filter(({ needs }) => needs(selected));
    return el("footer", {}, offered.map(({ key, label }) => button([label, el("kbd", {}, key)], this.inTurn(this.actionFor(key)))));
  }

  log(view) {
    const rows = view.decisions.toReversed().map((ruling) => ({
      cells: [ruling.action, ruling.summary, muted(ruling.made.slice(0, 16).replace("T", " ")), button("Undo", this.inTurn(() => this.undo(ruling)), "link")],
    }));
    return { name: "Decisions", headings: ["Decision", "About", "When (UTC)", ""], rows };
  }

  async decide(decision) {
    const view = await api(`reports/${this.pane.view.id}/decisions`, "POST", JSON.stringify(decision));
    const { action, summary } = view.decisions.at(-1);
    this.pane.show(view);
    say(`Saved: ${action} ${summary}`);
  }

  async undo({ number, action, summary }) {
    this.pane.show(await api(`reports/${this.pane.view.id}/decisions/${number}`, "DELETE"));
    say(`Undone: ${action} ${summary}`);
  }

  /** After a verdict on a fact, the next one is selected. */
  async judge(action) {
    const { facts, selected } = this.pane;
    const next = selected.fact && (facts[facts.indexOf(selected.fact) + 1] ?? selected.fact);
    await this.decide({ action, item: this.item.id });
    if (next) this.selectFact(next.id);
  }

  selectFact(id) {
    const fact = this.pane.facts.find((known) => known.id === id);
    if (fact) this.pane.selectFact(fact);
  }

  terms() {
    return api(`reports/${this.pane.view.id}/terms`);
  }

  async retype() {
    const { fact, entity } = this.pane.selected;
    const { classes, relations, attributes } = await this.terms();
    const name = (id) => shorten(this.pane.view.entity.get(id).name, 30);
    const bothWays = (term) => [
      { ...term, note: `${name(fact.subject)} → ${name(fact.object)}`, inverse: false },
      { ...term, note: `${name(fact.object)} → ${name(fact.subject)}`, inverse: true },
    ];
    const options = entity ? classes : fact.object ? relations.flatMap(bothWays) : attributes;
    const term = await choose(entity ? `Class of ${entity.name}` : `Property for “${fact.phrase}”`, options);
    if (term) await this.decide({ action: "retype", item: this.item.id, term: term.iri, inverse: term.inverse });
  }

  toggleHedge() {
    const modality = this.item.modality === "hedged" ? "asserted" : "hedged";
    return this.decide({ action: "retype", item: this.item.id, modality });
  }

  async setRole() {
    const role = await choose(`Role of ${this.item.name}`, ROLES.map((label) => ({ label })));
    if (role) await this.decide({ action: "retype", item: this.item.id, role: role.label });
  }

  async merge() {
    const others = this.pane.view.entities.filter((entity) => entity !== this.item);
    const keep = await choose(`Merge ${this.item.name} into`, others.map((e) => ({ id: e.id, label: e.name, note: e.class })));
    if (!keep) return;
    await this.decide({ action: "merge", keep: keep.id, absorb: this.item.id });
    this.pane.selectEntity(this.pane.view.entity.get(keep.id));
  }

  async split() {
    const { id, name, aliases, mentions } = this.item;
    const names = new Set([...aliases, ...mentions.map((span) => this.pane.text.quote(span))]);
    const options = [...names].filter((other) => other.toLowerCase() !== name.toLowerCase()).map((label) => ({ label }));
    if (!options.length) throw new Error(`The report calls ${name} nothing else, so there is nothing to split off.`);
    const part = await choose(`Which of these is not ${name}?`, options);
    if (part) await this.decide({ action: "split", entity: id, name: part.label });
  }

  /** The evidence is the text that was dragged over; without any, the server finds the sentence. */
  async addFact() {
    const span = this.pane.text.selection();
    const { classes, relations } = await this.terms();
    const choices = (blank, terms) => [["", blank], ...terms.map((term) => [term.iri, term.label])];
    const fields = [
      { name: "subject", label: "Subject", required: true, suggestions: "names" },
      { name: "phrase", label: "Phrase", required: true, placeholder: "In the report's words" },
      { name: "object", label: "Object", required: true, suggestions: "names" },
      !span && { name: "evidence", label: "Evidence", placeholder: "Words of the sentence, if several name both" },
      { name: "modality", label: "Modality", choices: [["asserted", "Asserted"], ["hedged", "Hedged"]] },
      { name: "property", label: "Property", choices: choices("From the phrase", relations) },
      { name: "subject_class", label: "Class of a new subject", choices: choices("Untyped", classes) },
      { name: "object_class", label: "Class of a new object", choices: choices("Untyped", classes) },
    ].filter(Boolean);
    const quoted = span && el("blockquote", {}, shorten(this.pane.text.quote(span), 400));
    let answers = { subject: this.pane.selected.entity?.name };
    let refusal = null;
    do { // a refusal comes back with what was typed
      answers = await ask("Add a missed fact", fields.map((field) => ({ ...field, value: answers[field.name] })), [quoted, refusal]);
      if (!answers) return;
      const given = Object.fromEntries(Object.entries(answers).filter(([, value]) => value));
      refusal = await this.decide({ action: "add", ...given, ...(span && { evidence: { start: span[0], end: span[1] } }) })
        .catch((error) => el("p", { className: "refusal", role: "alert" }, error.message));
    } while (refusal);
    this.selectFact(this.pane.view.decisions.at(-1).item);
  }
}
