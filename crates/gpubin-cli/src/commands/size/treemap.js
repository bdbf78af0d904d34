// The treemap: the children of one node, each with its own children inside it.

const MOST_TILES = 200;
const LABEL_HEIGHT = 18;

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {{name: string, label?: string, size: number, isGpu: boolean, children: () => Part[]}} Part
 */

/**
 * Lays out parts, largest first, in strips that keep each tile close to a square.
 * @param {Part[]} parts
 * @param {Box} box
 * @returns {[Part, Box][]}
 */
function squarify(parts, { x, y, width, height }) {
  const tiles = [];
  let left = parts.reduce((sum, part) => sum + part.size, 0);
  for (let start = 0; start < Math.min(parts.length, MOST_TILES) && left > 0; ) {
    const side = Math.min(width, height);
    const scale = (width * height) / left;
    const worstShape = (sum, last) => {
      const squared = (sum * scale / side) ** 2;
      return Math.max((parts[start].size * scale) / squared, squared / (last.size * scale));
    };
    let end = start + 1;
    let sum = parts[start].size;
    while (end < parts.length && worstShape(sum + parts[end].size, parts[end]) <= worstShape(sum, parts[end - 1])) {
      sum += parts[end++].size;
    }
    const depth = (sum * scale) / side;
    const isWide = width >= height;
    let along = 0;
    for (const part of parts.slice(start, end)) {
      const length = (side * part.size) / sum;
      tiles.push([part, isWide
        ? { x, y: y + along, width: depth, height: length }
        : { x: x + along, y, width: length, height: depth }]);
      along += length;
    }
    if (isWide) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
    [start, left] = [end, left - sum];
  }
  return tiles;
}

/**
 * @param {HTMLElement} map
 * @param {Part} root
 * @param {(path: Part[]) => void} zoom Takes the parts below the root that lead to a clicked tile.
 */
function drawTreemap(map, root, zoom) {
  const tile = (tag, path, box, hue) => {
    const part = path.at(-1);
    const node = element(tag);
    if (box.width > 36 && box.height >= LABEL_HEIGHT) node.append(element("span", part.label ?? part.name));
    const hasRoomForSize = tag === "button" ? box.width > 140 : box.width > 62 && box.height >= 2 * LABEL_HEIGHT;
    if (hasRoomForSize) node.append(Object.assign(element("span", bytes(part.size)), { className: "faint" }));
    const share = ((100 * part.size) / root.size).toFixed(1);
    node.title = `${path.map((it) => it.name).join(" › ")}\n${bytes(part.size)}, ${share}%`;
    node.style.cssText = `left:${box.x}px;top:${box.y}px;width:${box.width}px;height:${box.height}px;
      --hue:${hue};--colour:${part.isGpu ? 55 : 0}%`;
    node.onclick = () => zoom(path);
    return node;
  };
  const parts = root.children().length ? root.children() : [root];
  const whole = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  map.replaceChildren(...squarify(parts, whole).flatMap(([part, box], index) => {
    const hue = 210 + 47 * index;
    const inside = { x: box.x + 3, y: box.y + LABEL_HEIGHT, width: box.width - 6, height: box.height - LABEL_HEIGHT - 3 };
    const inner = inside.width > 24 && inside.height > 12 ? squarify(part.children(), inside) : [];
    const visible = inner.filter(([, it]) => it.width * it.height >= 9);
    return [tile("button", [part], box, hue), ...visible.map(([child, it]) => tile("div", [part, child], it, hue))];
  }));
}
