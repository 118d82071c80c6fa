// Where nodes go. Each connected part settles under D3's forces; the parts are then packed.
// Nothing is random, so a graph looks the same each time.

const LINK_LENGTH = 105;
const WIDENING = 1.45; // names are wider than they are tall
const MOST_STRETCH = 1.8;
const PART_MARGIN = { x: 110, y: 70 };

function arrange(nodes, edges, aspect) {
  const neighbours = new Map(nodes.map((node) => [node, new Set()]));
  for (const { source, target } of edges) {
    neighbours.get(source).add(target);
    neighbours.get(target).add(source);
  }
  const seen = new Set();
  const parts = [];
  for (const root of [...nodes].sort((a, b) => neighbours.get(b).size - neighbours.get(a).size)) {
    if (!seen.has(root)) parts.push(settle(spanningTree(root, neighbours, seen), neighbours));
  }
  pack(parts, aspect);
  stretch(nodes, aspect);
}

/** Use the whole pane, within reason: longer edges have room for their phrases. */
function stretch(nodes, aspect) {
  const { width, height } = boundsOf(nodes);
  const flatness = width / height / aspect || 1;
  const [axis, factor] = flatness > 1 ? ["y", flatness] : ["x", 1 / flatness];
  for (const node of nodes) node[axis] *= Math.min(factor, MOST_STRETCH);
}

function spanningTree(root, neighbours, seen) {
  const queue = [{ node: root, children: [] }];
  seen.add(root);
  for (const branch of queue) {
    for (const node of neighbours.get(branch.node)) {
      if (seen.has(node)) continue;
      seen.add(node);
      const child = { node, children: [] };
      branch.children.push(child);
      queue.push(child);
    }
  }
  return queue[0];
}

/** Starting from a radial tree leaves far fewer crossings than starting from noise. */
function settle(tree, neighbours) {
  const branches = d3.layout.tree().size([2 * Math.PI, 1]).separation(() => 1).nodes(tree);
  const bodies = new Map(branches.map(({ node, depth, x: angle }) => {
    const radius = depth * LINK_LENGTH;
    return [node, { node, x: radius * Math.cos(angle), y: radius * Math.sin(angle) }];
  }));
  const degree = (body) => neighbours.get(body.node).size;
  const links = [...bodies.values()].flatMap((source) => [...neighbours.get(source.node)]
    .filter((node) => node.id > source.node.id)
    .map((node) => ({ source, target: bodies.get(node) })));
  const force = d3.layout.force().nodes([...bodies.values()]).links(links).size([0, 0])
    .gravity(0.07).charge(-1100).friction(0.8)
    .linkDistance(({ source, target }) => LINK_LENGTH * 0.6 + 11 * Math.sqrt(degree(source) + degree(target)))
    .linkStrength(({ source, target }) => 1 / Math.sqrt(Math.min(degree(source), degree(target))))
    .start();
  const ticks = bodies.size < 3 ? 60 : Math.min(300, Math.ceil(100000 / bodies.size));
  for (let tick = 0; tick < ticks; tick++) force.tick();
  force.stop();
  return levelled([...bodies.values()]);
}

/** Turn a part so that its long axis is level, and move its corner to the origin. */
function levelled(bodies) {
  const [cx, cy] = [d3.mean(bodies, (b) => b.x), d3.mean(bodies, (b) => b.y)];
  const skew = d3.sum(bodies, (b) => 2 * (b.x - cx) * (b.y - cy));
  const angle = Math.atan2(skew, d3.sum(bodies, (b) => (b.x - cx) ** 2 - (b.y - cy) ** 2)) / 2;
  const nodes = bodies.map(({ node, x, y }) => Object.assign(node, {
    x: (x * Math.cos(angle) + y * Math.sin(angle)) * WIDENING,
    y: y * Math.cos(angle) - x * Math.sin(angle),
  }));
  const box = boundsOf(nodes);
  for (const node of nodes) Object.assign(node, { x: node.x - box.left, y: node.y - box.top });
  return { nodes, width: box.width + PART_MARGIN.x, height: box.height + PART_MARGIN.y };
}

function boundsOf(nodes) {
  const [left, right] = d3.extent(nodes, (node) => node.x);
  const [top, bottom] = d3.extent(nodes, (node) => node.y);
  return { left, top, width: right - left, height: bottom - top };
}

/** The largest first, each into the free corner that keeps the whole closest to the pane's shape. */
function pack(parts, aspect) {
  const placed = [];
  let corners = [{ x: 0, y: 0 }];
  for (const part of parts.sort((a, b) => b.width * b.height - a.width * a.height)) {
    const reach = ({ x, y }) => Math.max(x + part.width, (y + part.height) * aspect);
    const boxAt = ({ x, y }) => ({ x, y, width: part.width, height: part.height });
    const corner = corners.sort((a, b) => reach(a) - reach(b))
      .find((free) => !placed.some((box) => overlap(box, boxAt(free))));
    placed.push(boxAt(corner));
    corners = corners.filter((free) => free !== corner);
    corners.push({ x: corner.x + part.width, y: corner.y }, { x: corner.x, y: corner.y + part.height });
    for (const node of part.nodes) Object.assign(node, { x: node.x + corner.x, y: node.y + corner.y });
  }
}

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
