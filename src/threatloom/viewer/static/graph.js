// The drawing. An arrow runs as its fact reads: subject, phrase, object.

const DISTANT = 0.3; // the zoom below which only the structure and its hubs are shown
const MARGIN = { x: 170, y: 70 }; // pixels kept free for the outermost names

class GraphPane {
  constructor(svg, on) {
    Object.assign(this, { svg: d3.select(svg), on, nodes: [], edges: [], known: new Map() });
    this.lit = { nodes: new Set(), edges: new Set() };
    [this.edgeLayer, this.nodeLayer, this.labelLayer] = [0, 1, 2].map(() => this.svg.append("g"));
    this.zoom = d3.behavior.zoom().scaleExtent([0.02, 4]).on("zoom", () => this.draw());
    this.svg.call(this.zoom).on("click", () => !d3.event.defaultPrevented && d3.event.target === svg && on.nothing());
    this.drag = d3.behavior.drag()
      .on("dragstart", () => d3.event.sourceEvent.stopPropagation())
      .on("drag", (node) => {
        node.x += d3.event.dx / this.zoom.scale();
        node.y += d3.event.dy / this.zoom.scale();
        this.draw();
      });
    new ResizeObserver(() => this.draw()).observe(svg.parentNode);
  }

  get size() {
    return this.svg.node().parentNode.getBoundingClientRect();
  }

  /** Show these entities and facts. What was drawn before stays in place, unless `afresh`. */
  show(entities, facts, afresh) {
    if (afresh) this.known.clear();
    this.nodes = entities.map((entity) => {
      const label = shorten(entity.technique?.name ?? entity.name, /^[0-9a-f]{32,}$/i.test(entity.name) ? 11 : 28);
      const node = this.known.get(entity.id) ?? { id: entity.id };
      this.known.set(entity.id, node);
      return Object.assign(node, { entity, label, neighbours: [], labelWidth: widthOf(label, "600 12px") });
    });
    this.edges = facts.filter((fact) => fact.object && fact.object !== fact.subject).map((fact) => {
      const [source, target] = [this.known.get(fact.subject), this.known.get(fact.object)];
      const label = shorten(fact.phrase, 32);
      source.neighbours.push(target);
      target.neighbours.push(source);
      return { id: fact.id, fact, source, target, label, labelWidth: widthOf(label, "11px") };
    });
    for (const twins of grouped(this.edges, (e) => [[e.source.id, e.target.id].sort().join()]).values()) {
      twins.forEach((edge, n) => (edge.bow = (n - (twins.length - 1) / 2) * (edge.source.id < edge.target.id ? 44 : -44)));
    }
    this.nodes.sort((a, b) => b.neighbours.length - a.neighbours.length);
    this.build();
    if (this.nodes.some((node) => node.x === undefined)) this.arrange();
    else this.draw();
  }

  build() {
    for (const layer of [this.edgeLayer, this.nodeLayer, this.labelLayer]) layer.node().replaceChildren();
    const add = (layer, tag, items) => layer.append("g").selectAll(tag).data(items).enter().append(tag);
    const pickFact = (edge) => d3.event.defaultPrevented || this.on.fact(edge.fact);
    const pickEntity = (node) => d3.event.defaultPrevented || this.on.entity(node.entity);
    this.arrows = add(this.edgeLayer, "g", this.edges)
      .attr({ class: (edge) => `edge ${edge.fact.modality}`, "data-id": (edge) => edge.id }).on("click", pickFact);
    this.arrows.append("title").text(({ source, fact, target }) => `${source.entity.name} ${fact.phrase} ${target.entity.name}`);
    for (const part of ["reach", "line", "head"]) this.arrows.append("path").attr("class", part);
    this.circles = add(this.nodeLayer, "circle", this.nodes)
      .attr({ class: "node", fill: (node) => node.entity.colour, "data-id": (node) => node.id })
      .on("click", pickEntity).call(this.drag);
    this.circles.append("title").text((node) => `${node.entity.name} (${node.entity.class})`);
    this.phrases = add(this.labelLayer, "text", this.edges).attr("class", "phrase").text((e) => e.label).on("click", pickFact);
    this.names = add(this.labelLayer, "text", this.nodes).attr("class", "name").text((n) => n.label).on("click", pickEntity);
  }

  arrange() {
    const { width, height } = this.size;
    arrange(this.nodes, this.edges, Math.max(1, width - MARGIN.x) / Math.max(1, height - MARGIN.y));
    this.frame(this.nodes, 1.4);
  }

  frame(nodes, closest) {
    if (!nodes.length) return;
    const [pane, box] = [this.size, boundsOf(nodes)];
    const fitting = Math.min((pane.width - MARGIN.x) / (box.width || 1), (pane.height - MARGIN.y) / (box.height || 1));
    const scale = Math.max(0.02, Math.min(closest, fitting));
    const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
    this.zoom.scale(scale).translate([pane.width / 2 - x * scale, pane.height / 2 - y * scale]);
    this.draw();
  }

  /** Light up facts and entities, and with `reveal` bring them into view if they are hard to see. */
  light(facts, entities, reveal) {
    this.lit = { edges: new Set(facts), nodes: new Set(entities) };
    const nodes = this.nodes.filter((node) => this.lit.nodes.has(node.id));
    this.svg.classed("focused", nodes.length > 0);
    for (const shapes of [this.arrows, this.phrases]) shapes.classed("lit", (edge) => this.lit.edges.has(edge.id));
    for (const shapes of [this.circles, this.names]) shapes.classed("lit", (node) => this.lit.nodes.has(node.id));
    const hard = this.zoom.scale() < 0.4 || !nodes.every((node) => node.inView);
    if (reveal && hard && nodes.length) this.frame(nodes, 0.8);
    else this.draw();
  }

  draw() {
    if (!this.arrows) return;
    const [scale, [x, y], { width, height }] = [this.zoom.scale(), this.zoom.translate(), this.size];
    const shrink = Math.min(1, Math.max(0.36, Math.sqrt(scale * 1.3)));
    for (const node of this.nodes) {
      Object.assign(node, { left: node.x * scale + x, top: node.y * scale + y });
      node.r = shrink * Math.min(20, 5.5 + 2.3 * Math.sqrt(node.neighbours.length));
      node.inView = node.left > 0 && node.top > 0 && node.left < width && node.top < height;
    }
    this.circles.attr({ cx: (node) => node.left, cy: (node) => node.top, r: (node) => node.r });
    for (const edge of this.edges) edge.curve = curveOf(edge, shrink);
    this.arrows.selectAll(".reach, .line").attr("d", (edge) => edge.curve.line);
    this.arrows.select(".head").attr("d", (edge) => edge.curve.head);
    this.svg.classed("distant", scale < DISTANT);
    this.drawLabels(new FreeSpace(width, height), scale);
  }

  drawLabels(space, scale) {
    const nodes = this.nodes.filter((node) => node.inView);
    const edges = this.edges.filter((edge) => edge.source.inView || edge.target.inView);
    const [litNodes, litEdges] = [nodes.filter((n) => this.lit.nodes.has(n.id)), edges.filter((e) => this.lit.edges.has(e.id))];
    const cover = (node) => space.take(boxAround(node.left, node.top, 2 * node.r, 2 * node.r));
    const places = new Map();
    const name = (node) => places.has(node) || places.set(node, placeName(node, space));
    const phrase = (edge, always) => places.has(edge) || places.set(edge, placePhrase(edge, space, always));
    const hubs = nodes.slice(0, 12);
    [...litNodes, ...hubs].forEach(cover);
    if (litEdges.length === 1) phrase(litEdges[0], true);
    litNodes.forEach(name);
    litEdges.forEach((edge) => phrase(edge, false));
    if (scale < DISTANT) hubs.forEach(name); // from afar a hub's name may cover its small neighbours
    nodes.forEach(cover);
    nodes.filter((node) => scale >= DISTANT || node.neighbours.length !== 1).forEach(name);
    if (scale >= DISTANT) edges.forEach((edge) => phrase(edge, false));
    for (const labels of [this.names, this.phrases]) labels.attr("display", (item) => (places.get(item) ? null : "none"));
    this.names.filter((node) => places.get(node))
      .attr({ x: (node) => node.left + places.get(node).dx, y: (node) => node.top + places.get(node).dy });
    this.phrases.filter((edge) => places.get(edge)).attr("transform", (edge) => {
      const { x, y, degrees } = places.get(edge);
      return `translate(${x} ${y}) rotate(${degrees})`;
    });
  }
}

/** From rim to rim, bowed if the two ends share several facts. */
function curveOf({ source, target, bow }, shrink) {
  const [dx, dy] = [target.left - source.left, target.top - source.top];
  const push = (bow * shrink) / (Math.hypot(dx, dy) || 1);
  const bend = { x: source.left + dx / 2 - dy * push, y: source.top + dy / 2 + dx * push };
  const rim = (node, gap, turn = 0) => {
    const angle = Math.atan2(bend.y - node.top, bend.x - node.left);
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    return { x: node.left + (node.r + gap) * cos - turn * sin, y: node.top + (node.r + gap) * sin + turn * cos };
  };
  const point = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const [from, to, barb] = [rim(source, 1), rim(target, 8 * shrink), 9.5 * shrink];
  const head = [rim(target, 1), rim(target, barb, 3.6 * shrink), rim(target, barb, -3.6 * shrink)];
  return { from, to, bend, line: `M${point(from)}Q${point(bend)} ${point(to)}`, head: `M${head.map(point).join("L")}Z` };
}
