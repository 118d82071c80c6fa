// The report's text, cut wherever a piece of evidence, a mention or a page starts or ends.

class TextPane {
  constructor(element, on) {
    Object.assign(this, { element, marked: [] });
    element.onclick = ({ target }) => {
      if (!target.piece || !getSelection().isCollapsed) return;
      const facts = target.piece.facts.filter((fact) => this.shown.has(fact));
      if (facts.length) on.sentence(facts, target.piece);
      else if (target.piece.entity) on.entity(target.piece.entity);
    };
  }

  /** Spans count code points, as the graph does, where JavaScript's strings count halves of some. */
  quote([start, end]) {
    return this.characters.slice(start, end).join("");
  }

  show(view) {
    this.characters = Array.from(view.text);
    const spans = [...view.facts, ...view.rejected].flatMap((item) => item.evidence);
    const cuts = [0, this.characters.length, view.pages, spans, view.entities.map((e) => e.mentions)];
    this.cuts = [...new Set(cuts.flat(Infinity))].sort(d3.ascending);
    this.pieces = d3.pairs(this.cuts).map(([start, end]) => {
      const piece = { start, end, facts: [], node: el("span", {}, this.quote([start, end])) };
      return (piece.node.piece = piece);
    });
    for (const fact of view.facts) for (const piece of new Set(this.within(fact.evidence))) piece.facts.push(fact);
    for (const entity of view.entities.filter((e) => e.origin !== "techniques")) {
      for (const piece of this.within(entity.mentions)) {
        piece.entity = entity;
        piece.node.classList.add("mention");
        piece.node.style.textDecorationColor = entity.colour;
      }
    }
    const pages = new Map(view.pages.map((start, index) => [start, index + 1]).slice(1));
    const rule = (page) => page && el("span", { className: "page", title: `Page ${page}` });
    const scrolled = this.element.scrollTop;
    fill(this.element, this.pieces.map((piece) => [rule(pages.get(piece.start)), piece.node]));
    this.element.scrollTop = scrolled;
  }

  within(spans) {
    return spans.flatMap(([start, end]) => this.pieces.slice(d3.bisectLeft(this.cuts, start), d3.bisectLeft(this.cuts, end)));
  }

  /** Only the sentences of facts that pass the filters can be clicked. */
  offer(facts) {
    this.shown = new Set(facts);
    for (const piece of this.pieces) piece.node.classList.toggle("evidence", piece.facts.some((f) => this.shown.has(f)));
  }

  light(spans, names, reveal) {
    for (const piece of this.marked) piece.node.classList.remove("lit", "named");
    const [lit, named] = [this.within(spans), this.within(names)];
    for (const piece of lit) piece.node.classList.add("lit");
    for (const piece of named) piece.node.classList.add("named");
    this.marked = [...lit, ...named];
    if (reveal && this.marked.length) this.scrollTo(this.marked[0].start);
  }

  scrollTo(offset) {
    const top = this.pieces[d3.bisectRight(this.cuts, offset) - 1].node.offsetTop;
    const { scrollTop, clientHeight } = this.element;
    if (top < scrollTop + 20 || top > scrollTop + clientHeight - 100) this.element.scrollTop = top - clientHeight / 3;
  }

  /** The span that the reader has dragged over, if any. */
  selection() {
    const range = getSelection().isCollapsed ? null : getSelection().getRangeAt(0);
    const touched = range ? this.pieces.filter((piece) => range.intersectsNode(piece.node)) : [];
    if (!touched.length) return null;
    const offset = (node, units) => node.parentNode.piece && node.parentNode.piece.start + Array.from(node.data.slice(0, units)).length;
    return [
      offset(range.startContainer, range.startOffset) ?? touched[0].start,
      offset(range.endContainer, range.endOffset) ?? touched.at(-1).end,
    ];
  }
}
