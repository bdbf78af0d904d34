// The data, and what ties the treemap to the table. Names only ever become text, never markup.

/** @param {string} id */
function byId(id) {
  return document.getElementById(id);
}

/** @param {string} tag @param {string} text */
function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** @param {number} size */
function bytes(size) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(1, size)) / 3));
  return unit ? `${(size / 1000 ** unit).toFixed(1)} ${" kMG"[unit]}B` : `${size} B`;
}

const [title, files, pieceRows, names, [pieceOf, nameOf, stored, measures]] =
  JSON.parse(byId("data").textContent);
const pieces = pieceRows.map(([file, target, section, template, size]) => ({
  file: files[file], target: target ?? section, part: template ?? `(${section})`,
  size, isGpu: target !== null, kernels: [],
}));
pieceOf.forEach((piece, kernel) => pieces[piece].kernels.push(kernel));

/** @template T @param {() => T} make @returns {() => T} */
function lazily(make) {
  let made;
  return () => (made ??= make());
}

/** A part of the treemap, whose children are its pieces by the first of `levels` that divides them. */
function partOf(name, own, levels) {
  const kernels = () => own.flatMap((piece) => piece.kernels);
  const children = lazily(() => {
    for (const [depth, level] of levels.entries()) {
      const groups = [...Map.groupBy(own, (piece) => piece[level])];
      if (groups.length > 1) return groups.map(([key, group]) => partOf(key, group, levels.slice(depth + 1)));
    }
    const leaf = (kernel) => ({
      name: names[nameOf[kernel]], size: stored[kernel], isGpu: true, children: () => [], kernels: () => [kernel],
    });
    return kernels().map(leaf);
  });
  return {
    name, kernels, label: name.split("/").at(-1),
    size: own.reduce((sum, piece) => sum + piece.size, 0),
    isGpu: own.some((piece) => piece.isGpu),
    children: lazily(() => children().filter((it) => it.size > 0).sort((one, other) => other.size - one.size)),
  };
}

/** A column of text, which sorts by each text's place in the alphabet. */
function textColumn(title, texts, indexOf) {
  const ranks = lazily(() => {
    const order = texts.map((_, index) => index);
    order.sort((one, other) => (texts[one] > texts[other]) - (texts[one] < texts[other]));
    const ranks = new Uint32Array(texts.length);
    order.forEach((index, rank) => (ranks[index] = rank));
    return ranks;
  });
  return { title, isText: true, text: (row) => texts[indexOf[row]], key: (row) => ranks()[indexOf[row]] };
}

function numberColumn(title, values, format = String) {
  const text = (row) => (values[row] === null ? "" : format(values[row]));
  return { title, text, key: (row) => values[row] ?? -1, isAlarming: title === "Spills" };
}

const [codeSizes, registers, shared, scratch, spills, occupancy] = measures;
const table = new Table([
  textColumn("Kernel", names, nameOf),
  textColumn("File", pieces.map((piece) => piece.file.split("/").at(-1)), pieceOf),
  textColumn("Target", pieces.map((piece) => piece.target), pieceOf),
  numberColumn("In file", stored, bytes),
  numberColumn("Code", codeSizes, bytes),
  numberColumn("Registers", registers),
  numberColumn("Shared", shared),
  numberColumn("Scratch", scratch),
  numberColumn("Spills", spills),
  numberColumn("Occupancy", occupancy),
], 3);

const lowerNames = lazily(() => names.map((name) => name.toLowerCase()));
let trail = [];

function filterTable() {
  let rows = Uint32Array.from(trail.at(-1).kernels());
  for (const word of byId("search").value.toLowerCase().split(/\s+/).filter(Boolean)) {
    const inName = lowerNames().map((name) => name.includes(word));
    const inPiece = pieces.map((piece) => `${piece.file} ${piece.target}`.toLowerCase().includes(word));
    rows = rows.filter((row) => inName[nameOf[row]] || inPiece[pieceOf[row]]);
  }
  byId("count").textContent = `${rows.length.toLocaleString("en")} of ${pieceOf.length.toLocaleString("en")} kernels`;
  table.show(rows);
}

function drawMap() {
  drawTreemap(byId("map"), trail.at(-1), (path) => zoom([...new Set([...trail, ...path])]));
}

function zoom(path) {
  trail = path;
  byId("trail").replaceChildren(...trail.map((part, depth) => {
    const button = element("button", depth ? part.name : "All");
    button.onclick = () => zoom(trail.slice(0, depth + 1));
    return button;
  }));
  drawMap();
  filterTable();
}

function regroup() {
  zoom([partOf(title, pieces, byId("grouping").value.split(" "))]);
}

document.title = `${title}: gpubin size`;
byId("title").textContent = title;
byId("grouping").onchange = regroup;
byId("search").oninput = filterTable;
onresize = () => [drawMap(), table.draw()];
regroup();
const onGpu = pieces.reduce((sum, piece) => sum + (piece.isGpu ? piece.size : 0), 0);
byId("summary").textContent =
  `${bytes(trail[0].size)}, of which ${bytes(onGpu)} is for GPUs. Click a tile to zoom in.`;
