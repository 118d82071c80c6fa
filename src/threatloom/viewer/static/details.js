// What is selected, in full.

class Details {
  constructor(view, text, on) {
    Object.assign(this, { view, text, on });
  }

  link(id) {
    const entity = this.view.entity.get(id);
    return button(entityName(entity), () => this.on.entity(entity), "link");
  }

  quotes(spans) {
    return spans.map((span) => {
      const page = pageOf(this.view, span);
      const onclick = () => this.text.scrollTo(span[0]);
      return el("blockquote", { onclick }, this.text.quote(span), page > 0 && muted(` Page ${page}`));
    });
  }

  properties(pairs) {
    const given = pairs.filter(([, value]) => value);
    return el("dl", {}, given.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
  }

  list(facts) {
    const name = (id) => this.view.entity.get(id)?.name;
    return el("ul", {}, facts.map((fact) => el("li", {}, button(
      [name(fact.subject), " ", muted(fact.phrase), " ", name(fact.object) ?? fact.value, marksOf(this.view, fact)],
      () => this.on.fact(fact),
      "link",
    ))));
  }

  fact(fact) {
    const end = fact.object ? this.link(fact.object) : fact.value;
    return [
      el("h2", {}, this.link(fact.subject), " ", muted(fact.phrase), " ", end, marksOf(this.view, fact)),
      this.properties([
        ["Property", fact.property + (fact.inverse ? ", from the object" : "")],
        ["Confidence", figure(fact.confidence)],
        ["Support", fact.support],
        ["Origin", fact.origin],
        ["Does not conform", fact.flags.join(" ")],
      ]),
      this.quotes(fact.evidence),
    ];
  }

  sentence(facts) {
    return [el("h2", {}, `This sentence states ${count(facts.length, "fact")}`), this.list(facts)];
  }

  entity(entity, facts) {
    const { indicator } = entity;
    return [
      el("h2", {}, entityName(entity), indicator && badge(indicator.role), marksOf(this.view, entity)),
      this.properties([
        ["Class", entity.class],
        ["Kind", entity.hint],
        ["Mentions", String(entity.mentions.length)],
        ["Also called", entity.aliases.join(", ")],
        ["Known as", entity.external_ids.join(", ")],
        ["Role", indicator?.reason],
        ["Does not conform", entity.flags.join(" ")],
      ]),
      this.list(facts),
    ];
  }

  rejected(item) {
    return [
      el("h2", {}, item.subject, " ", muted(item.phrase), " ", item.object, badge("rejected")),
      this.properties([["Stage", item.stage], ["Confidence", figure(item.confidence)], ["Why", item.reason]]),
      this.quotes(item.evidence),
    ];
  }

  overview() {
    const { entities, facts } = this.view;
    const degree = (entity) => this.view.factsOf.get(entity.id)?.length ?? 0;
    const central = entities.filter(degree).sort((a, b) => degree(b) - degree(a)).slice(0, 5);
    return [
      el("h2", {}, `${count(facts.length, "fact")} about ${count(entities.length, "entity", "entities")}`),
      el("p", { className: "muted" }, "Click an arrow to see its sentence, or a sentence to see its arrows. Dashed arrows are hedged. Press j and k to step through the facts."),
      el("ul", {}, central.map((entity) => el("li", {}, this.link(entity.id), " ", muted(`${entity.class}, ${count(degree(entity), "fact")}`)))),
    ];
  }
}
