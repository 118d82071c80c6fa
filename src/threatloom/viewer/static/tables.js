// The tabs under the graph. A table has a name, headings, and rows that may carry an item's id.

function tablesOf(view, facts, on) {
  const name = (id) => entityName(view.entity.get(id));
  const firstPage = (spans) => (spans.length && pageOf(view, spans[0])) || "";
  const paged = view.pages.length ? ["Page"] : [];
  const entityRow = (entity, cells) => ({ id: entity.id, cells: [...cells, firstPage(entity.mentions)], pick: () => on.entity(entity) });
  const usage = (entity) => view.factsOf.get(entity.id) ?? [];
  const users = (entity) => new Set(usage(entity).map((f) => view.entity.get(f.subject === entity.id ? f.object : f.subject)));
  const hedged = (entity) => usage(entity).length > 0 && usage(entity).every((fact) => fact.modality === "hedged");
  const harmless = (entity) => Number(entity.indicator.role !== "malicious");
  return [
    {
      name: "Facts",
      headings: ["Subject", "Phrase", "Object", "", "Confidence", ...paged],
      rows: facts.map((fact) => ({
        id: fact.id,
        cells: [name(fact.subject), muted(fact.phrase), fact.object ? name(fact.object) : fact.value, marksOf(view, fact), figure(fact.confidence), firstPage(fact.evidence)],
        pick: () => on.fact(fact),
      })),
    },
    {
      name: "Indicators",
      headings: ["Value", "Type", "Role", "Why", ...paged],
      rows: view.entities.filter((entity) => entity.indicator).sort((a, b) => harmless(a) - harmless(b)).map((entity) => {
        const { value, type, role, reason } = entity.indicator;
        return entityRow(entity, [el("code", {}, value), type, badge(role), muted(reason)]);
      }),
    },
    {
      name: "Techniques",
      headings: ["ATT&CK", "Technique", "Tactics", "Used by", "Confidence", ...paged],
      rows: view.entities.filter((entity) => entity.technique).map((entity) => entityRow(entity, [
        el("code", { className: "whole" }, entity.technique.id),
        [entity.technique.name, hedged(entity) && badge("hedged")],
        muted(entity.technique.tactics.join(", ").replaceAll("-", " ")),
        [...users(entity)].filter(Boolean).map((user) => user.name).join(", "),
        figure(entity.confidence),
      ])),
    },
    {
      name: "Rejected",
      headings: ["Candidate", "Stage", "Why", ...paged],
      rows: view.rejected.map((item, index) => ({
        id: `rejected-${index}`,
        cells: [[item.subject, " ", muted(item.phrase), " ", item.object], item.stage, item.reason, firstPage(item.evidence)],
        pick: () => on.rejected(item, `rejected-${index}`),
      })),
    },
    view.warnings.length > 0 && { name: "Warnings", headings: ["Warning"], rows: view.warnings.map((text) => ({ cells: [text] })) },
  ].filter(Boolean);
}

const pageOf = (view, [start]) => d3.bisectRight(view.pages, start);

function marksOf(view, item) {
  return [
    item.modality === "hedged" && badge("hedged"),
    view.accepted?.includes(item.id) && badge("accepted"),
    item.flags.length > 0 && badge("flagged"),
  ];
}

class TablePane {
  constructor(tabs, panel) {
    Object.assign(this, { tabs, panel, open: "Facts", lit: [] });
  }

  show(tables = this.tables) {
    this.tables = tables;
    const table = tables.find(({ name }) => name === this.open) ?? tables[0];
    fill(this.tabs, tables.map(({ name, rows }) => Object.assign(button([name, " ", muted(rows.length)], () => {
      this.open = name;
      this.panel.scrollTop = 0;
      this.show();
    }), { role: "tab", ariaSelected: name === table.name })));
    this.rows = table.rows.map(({ id, cells, pick }) => Object.assign(row(cells.slice(0, table.headings.length), pick), { item: id }));
    this.panel.dataset.tab = table.name;
    const scrolled = this.panel.scrollTop;
    fill(this.panel, this.rows.length ? grid(table.headings, this.rows) : el("p", { className: "empty" }, "None."));
    this.panel.scrollTop = scrolled;
    this.light(this.lit, false);
  }

  light(ids, reveal) {
    this.lit = ids;
    const lit = this.rows.filter((element) => element.classList.toggle("lit", ids.includes(element.item)));
    if (reveal) lit[0]?.scrollIntoView({ block: "nearest" });
  }
}
