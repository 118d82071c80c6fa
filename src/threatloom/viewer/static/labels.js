// Which labels fit. They keep their size at any zoom, so the important ones claim space first
// and the rest appear as the reader zooms in.

const ruler = document.createElement("canvas").getContext("2d");
const { fontFamily } = getComputedStyle(document.body);

function widthOf(text, font) {
  ruler.font = `${font} ${fontFamily}`;
  return ruler.measureText(text).width;
}

class FreeSpace {
  static CELL = 64;

  constructor(width, height) {
    Object.assign(this, { width, height, cells: new Map() });
  }

  *keys({ x, y, width, height }) {
    const cell = (position) => Math.floor(position / FreeSpace.CELL);
    for (let column = cell(x); column <= cell(x + width); column++) {
      for (let line = cell(y); line <= cell(y + height); line++) yield column * 4096 + line;
    }
  }

  has(box) {
    if (box.x < 0 || box.y < 0 || box.x + box.width > this.width || box.y + box.height > this.height) return false;
    return [...this.keys(box)].every((key) => !this.cells.get(key)?.some((taken) => overlap(box, taken)));
  }

  take(box) {
    for (const key of this.keys(box)) this.cells.set(key, [...(this.cells.get(key) ?? []), box]);
  }
}

const boxAround = (x, y, width, height) => ({ x: x - width / 2, y: y - height / 2, width, height });

/** Where a node's name goes, from its centre: the free side with the fewest edges. Null if none. */
function placeName(node, space) {
  const [across, down] = [node.r + node.labelWidth / 2 + 5, node.r + 9];
  const crowding = ([dx, dy]) => d3.sum(node.neighbours, ({ x, y }) => {
    const towards = ((x - node.x) * Math.sign(dx) + (y - node.y) * Math.sign(dy)) / Math.hypot(x - node.x, y - node.y);
    return dy ? towards > 0.25 : 4 * (towards > 0.9); // a name at the side lies along a level edge
  });
  const sides = [[0, down], [0, -down], [across, 0], [-across, 0]];
  for (const [dx, dy] of sides.sort((a, b) => crowding(a) - crowding(b))) {
    const box = boxAround(node.left + dx, node.top + dy, node.labelWidth + 4, 15);
    if (!space.has(box)) continue;
    space.take(box);
    return { dx, dy };
  }
  return null;
}

/** Where an edge's phrase goes, along the edge. Null if it is too long or would cover a name. */
function placePhrase(edge, space, always) {
  const { from, to, bend } = edge.curve;
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  if (!always && length < edge.labelWidth + 6) return null;
  const angle = Math.atan((to.y - from.y) / (to.x - from.x || 1e-6));
  const pieces = Math.ceil(edge.labelWidth / 10);
  const at = (t) => {
    const along = (axis) => (1 - t) ** 2 * from[axis] + 2 * t * (1 - t) * bend[axis] + t * t * to[axis];
    const [x, y] = [along("x"), along("y")];
    const boxes = d3.range(pieces + 1).map((piece) => {
      const offset = (piece / pieces - 0.5) * edge.labelWidth;
      return boxAround(x + offset * Math.cos(angle), y + offset * Math.sin(angle), 10, 10);
    });
    return { x, y, boxes, degrees: (angle * 180) / Math.PI };
  };
  const places = [0.5, 0.6, 0.4, 0.68, 0.32].map(at);
  const place = places.find(({ boxes }) => boxes.every((box) => space.has(box))) ?? (always ? places[0] : null);
  place?.boxes.forEach((box) => space.take(box));
  return place;
}
