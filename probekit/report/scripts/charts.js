// The charts. Each function takes the reader's choices, and returns a title, the figure for
// Plotly, and the rows of its numbers.

const BLUE = "#0072b2";
const ORANGE = "#d55e00";
const GREY = "#767676";
const ROW_HEIGHT = 24;
const MAP_LIMIT = 100;
const MAP_COLOURS = ["#e8873a", "#f5c39a", "#f7f7f7", "#a9d0e8", "#4f9fd1"];

// Plotly reads a few tags in its labels, such as links, and takes what stands between $ for maths.
const plain = (text) => text.replace(/[&<>$]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const hoverLines = (lines) => lines.map(plain).join("<br>");
const describePoint = (point) => withInterval(point.score, point.low, point.high, 1);
const tagTitle = (tag) => tag.name ?? "all tags";
const isNarrow = () => document.documentElement.clientWidth < 640;

function layoutOf(height, xaxis, yaxis, more = {}) {
  const axis = { fixedrange: true, automargin: true, zeroline: false, gridcolor: "#e6e6e6" };
  return {
    height,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: "system-ui, sans-serif", size: 13, color: "#1c1c1c" },
    dragmode: false,
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", align: "left", font: { color: "#1c1c1c" } },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
    ...more,
  };
}

// Names stand at numbered places, so that Plotly takes none for a number or a date.
function namedAxis(names, more = {}) {
  const longest = isNarrow() ? 18 : 48;
  const short = (name) => (name.length > longest ? `…${name.slice(1 - longest)}` : name);
  return { tickvals: [...names.keys()], ticktext: names.map(short).map(plain), ...more };
}

const downwards = (names) => namedAxis(names, { range: [names.length - 0.5, -0.5] });

function errorBars(points, colour) {
  return {
    array: points.map((point) => (point.high ?? point.score) - point.score),
    arrayminus: points.map((point) => point.score - (point.low ?? point.score)),
    color: colour,
    width: 0,
  };
}

function layerCurves({ task, encoder, baseline }) {
  const has = (one, name) => one.layers.some((layer) => layer.name === name);
  const twin = task.encoders[encoder.twin];
  const others = task.subjects.filter(
    (other) => other !== encoder && other.layers.length > 1 && encoder.layers.some((own) => has(other, own.name)),
  );
  const drawn = [encoder, twin, ...others].filter(Boolean);
  const layers = task.layers.filter((layer) => drawn.some((one) => has(one, layer.name)));
  const places = (one) => one.layers.map((own) => layers.findIndex((layer) => layer.name === own.name));

  const curve = (one, name, line, more = {}) => ({
    name: plain(name),
    x: places(one),
    y: one.layers.map((layer) => layer.score),
    mode: "lines+markers",
    line,
    hoverinfo: "text",
    hovertext: places(one).map((x, n) => hoverLines([`${one.name}, ${layers[x].title}`, describePoint(one.layers[n])])),
    ...more,
  });
  const banded = (one, name, line) => {
    if (one.layers.length === 1) return [curve(one, name, line, { error_y: errorBars(one.layers, line.color) })];
    const ends = (end) => one.layers.map((layer) => layer[end] ?? layer.score);
    const band = {
      x: [...places(one), ...places(one).reverse()],
      y: [...ends("low"), ...ends("high").reverse()],
      mode: "none",
      fill: "toself",
      fillcolor: `${line.color}30`,
      hoverinfo: "skip",
      showlegend: false,
    };
    return [band, curve(one, name, line)];
  };
  const level = (own) => ({
    name: plain(own.name),
    x: [-0.4, layers.length - 0.6],
    y: [own.score, own.score],
    mode: "lines",
    line: { color: "#333333", width: 1.5, dash: own.name === "word" ? "dot" : "dashdot" },
    hoverinfo: "text",
    hovertext: hoverLines([own.name, own.score.toFixed(1)]),
  });

  const levels = encoder.baselines.filter((own) => !own.isTwin && (own === baseline || own.name === "word"));
  const faint = { color: "#b5b5b5", width: 1 };
  const data = [
    ...others.map((other, n) => curve(other, "other encoders", faint, { showlegend: n === 0, marker: { size: 4 }, legendrank: 2000 })),
    ...banded(encoder, encoder.name, { color: BLUE }),
    ...(twin ? banded(twin, "its untrained twin", { color: ORANGE, dash: "dash" }) : []),
    ...levels.map(level),
  ];
  const names = layers.map((layer) => layer.name);
  const xaxis = namedAxis(names, { title: { text: "layer" }, range: [-0.4, names.length - 0.6] });
  return {
    title: `${encoder.name}: ${task.title}, layer by layer`,
    data,
    layout: layoutOf(380, xaxis, { title: { text: task.scoreLabel } }),
    rows: [
      ["encoder", "features", task.scoreLabel, "low", "high"],
      ...drawn.flatMap((one) => one.layers.map((own) => [one.name, own.name, own.score, own.low, own.high])),
      ...levels.map((own) => [encoder.name, own.name, own.score, null, null]),
    ],
  };
}

function cellAt(baseline, layer, tag) {
  return Object.fromEntries(Object.entries(baseline.cells[layer]).map(([key, values]) => [key, values[tag]]));
}

function describeCell({ task, encoder, baseline }, layer, tag) {
  const cell = cellAt(baseline, layer, tag);
  const own = task.tags[tag];
  const reduction = cell.reduction === null ? "none to reduce" : withInterval(cell.reduction, cell.low, cell.high, 0);
  return [
    `${withMeaning(tagTitle(own), own.meaning)}, ${layerTitle(task, encoder, layer)}`,
    `${count(own.count)} test ${task.unit}s`,
    `${count(cell.errors)} errors, where the baseline makes ${count(cell.baselineErrors)}`,
    `reduction in %: ${reduction}`,
  ];
}

function layerTitle(task, encoder, number) {
  return task.layers.find((layer) => layer.name === encoder.layers[number].name).title;
}

const outlineOf = ({ layer, tag }) => ({ type: "rect", x0: layer - 0.5, x1: layer + 0.5, y0: tag - 0.5, y1: tag + 0.5, line: { color: "#000000", width: 2.5 } });

function tagMap(choice) {
  const { task, encoder, baseline, fewErrors } = choice;
  const grid = (value) => task.tags.map((_, tag) => encoder.layers.map((_, layer) => value(cellAt(baseline, layer, tag), layer, tag)));
  const isWeak = (cell) => cell.baselineErrors < fewErrors;
  const written = (cell) => {
    if (cell.reduction === null) return "n/a";
    return signed(isWeak(cell) ? `(${cell.reduction})` : `${cell.reduction}`);
  };
  const hasRoom = encoder.layers.length <= (isNarrow() ? 7 : 25);
  const map = {
    type: "heatmap",
    z: grid((cell) => (isWeak(cell) ? 0 : cell.reduction)),
    zmin: -MAP_LIMIT,
    zmax: MAP_LIMIT,
    colorscale: MAP_COLOURS.map((colour, n) => [n / (MAP_COLOURS.length - 1), colour]),
    showscale: !isNarrow() || !hasRoom,
    colorbar: { thickness: 10, lenmode: "pixels", len: Math.min(200, ROW_HEIGHT * task.tags.length + 20), y: 1, yanchor: "top", outlinewidth: 0 },
    xgap: 1,
    ygap: 1,
    text: grid(written),
    texttemplate: hasRoom ? "%{text}" : "",
    textfont: { size: isNarrow() ? 10 : 12, color: "#000000" },
    hoverinfo: "text",
    hovertext: grid((_, layer, tag) => hoverLines(describeCell(choice, layer, tag))),
  };
  const names = encoder.layers.map((layer) => layer.name);
  const xaxis = namedAxis(names, { side: "top", title: { text: "layer" }, showgrid: false });
  const yaxis = { ...downwards(task.tags.map(tagTitle)), showgrid: false };
  const header = ["tag", "count", "layer", "errors", "baseline errors", "reduction", "low", "high"];
  const row = (cell, layer, tag) => [tagTitle(task.tags[tag]), task.tags[tag].count, names[layer], cell.errors, cell.baselineErrors, cell.reduction, cell.low, cell.high];
  return {
    title: `${encoder.name}: ${task.title}, error reduction (%) over ${baseline.name}`,
    data: [map],
    layout: layoutOf(70 + ROW_HEIGHT * task.tags.length, xaxis, yaxis, { shapes: [outlineOf(choice)] }),
    rows: [header, ...grid(row).flat()],
  };
}

function sideBySide({ task, encoder, baseline }) {
  const rows = [
    ...task.subjects.map((own) => ({ ...own.best, name: own.name, encoder: own })),
    ...task.references,
  ].sort((a, b) => b.score - a.score);
  const dots = (name, points, marker) => ({
    name: plain(name),
    x: points.map((point) => point.score),
    y: points.map((point) => point.row),
    mode: "markers",
    marker: { size: 9, ...marker },
    error_x: errorBars(points, marker.color),
    hoverinfo: "text",
    hovertext: points.map((point) => hoverLines([[point.name, point.title].filter(Boolean).join(", "), describePoint(point)])),
    points,
  });
  const placed = rows.map((point, row) => ({ ...point, row }));
  const own = placed.filter((point) => point.encoder);
  const twins = own.flatMap(({ encoder: one, row }) => {
    const twin = task.encoders[one.twin];
    return twin ? [{ ...twin.best, name: twin.name, row }] : [];
  });
  const levels = own.flatMap(({ encoder: one, row }) =>
    one.baselines
      .filter((each) => each.name === baseline.name && !each.isTwin)
      .map((each) => ({ name: one.name, title: each.name, score: each.score, low: null, high: null, row })),
  );
  const data = [
    dots("best layer", own, { color: BLUE }),
    dots("reference model", placed.filter((point) => !point.encoder), { color: GREY, symbol: "diamond" }),
    dots("untrained twin", twins, { color: ORANGE, symbol: "circle-open" }),
    dots(baseline.name, levels, { color: "#333333", symbol: "line-ns-open", size: 13 }),
  ].filter((trace) => trace.points.length);
  const chosen = own.find((point) => point.encoder === encoder).row;
  const stripe = { type: "rect", xref: "paper", x0: 0, x1: 1, y0: chosen - 0.5, y1: chosen + 0.5, fillcolor: "#eef5fa", line: { width: 0 }, layer: "below" };
  const height = (isNarrow() ? 150 : 100) + ROW_HEIGHT * rows.length;
  return {
    title: `${task.title}: each encoder at its best layer`,
    data: data.map(({ points, ...trace }) => trace),
    layout: layoutOf(height, { title: { text: task.scoreLabel } }, downwards(rows.map((row) => row.name)), { shapes: [stripe], showlegend: true }),
    rows: [
      ["encoder", "features", task.scoreLabel, "low", "high"],
      ...data.flatMap((trace) => trace.points.map((own) => [own.name, own.title, own.score, own.low, own.high])),
    ],
  };
}

function confusions({ task, encoder }) {
  const gold = task.tags.slice(1);
  const guessed = [...gold.map((tag) => tag.name), "any other"];
  const grid = (value) => encoder.confusion.map((counts, row) => counts.map((n, column) => value(n, gold[row], guessed[column])));
  const describe = (n, tag, guess) => [`${tag.name} taken for ${guess}`, `${count(n)} of ${count(tag.count)} (${((100 * n) / tag.count).toFixed(1)}%)`];
  const map = {
    type: "heatmap",
    z: grid((n, tag) => (100 * n) / tag.count),
    zmin: 0,
    zmax: 100,
    colorscale: [[0, "#fafafa"], [0.1, "#b9d8ec"], [1, "#004a7c"]],
    showscale: !isNarrow(),
    colorbar: { thickness: 10, ticksuffix: "%", outlinewidth: 0 },
    hoverinfo: "text",
    hovertext: grid((...cell) => hoverLines(describe(...cell))),
  };
  const tickfont = { size: isNarrow() ? 9 : 12 };
  const xaxis = namedAxis(guessed, { title: { text: "guessed" }, tickangle: -90, showgrid: false, tickfont });
  const yaxis = { ...downwards(gold.map((tag) => tag.name)), title: { text: "gold" }, showgrid: false, tickfont };
  return {
    title: `${encoder.name}: confusions of ${task.title}, ${layerTitle(task, encoder, bestLayer(encoder))}`,
    data: [map],
    layout: layoutOf(130 + (isNarrow() ? 12 : 20) * Math.max(gold.length, 6), xaxis, yaxis),
    rows: [["gold", ...guessed], ...encoder.confusion.map((counts, row) => [gold[row].name, ...counts])],
  };
}

const bestLayer = (encoder) => Math.max(0, encoder.layers.findIndex((layer) => layer.name === encoder.best.layer));

// One place on the page, which shows the chart that was last drawn in it and can save it.
class ChartView {
  constructor(id, what) {
    this.node = byId(id);
    const actions = figureActions(() => this.chart.title, () => this.svg());
    actions.CSV = () => download(`${fileStem(this.chart.title)}.csv`, toCsv(this.chart.rows));
    this.node.after(saveBar(what, actions));
  }

  async draw(chart) {
    this.node.closest(".view").hidden = !chart;
    if (!chart) return;
    this.chart = chart;
    this.node.setAttribute("aria-label", chart.title);
    this.node.style.height = `${chart.layout.height}px`;
    await Plotly.react(this.node, chart.data, structuredClone(chart.layout), { displayModeBar: false, responsive: true });
  }

  // A saved chart has its title, and does not mark what was chosen on the page.
  async svg() {
    const { data, layout, title } = this.chart;
    const heading = { text: plain(title), x: 0.01, y: 1, yanchor: "top", pad: { t: 12 }, font: { size: 15 } };
    const figure = { data, layout: { ...layout, shapes: [], title: heading, margin: { ...layout.margin, t: 90 } } };
    const size = { width: Math.max(800, this.node.clientWidth), height: layout.height + 50 };
    const uri = await Plotly.toImage(figure, { format: "svg", ...size });
    return decodeURIComponent(uri.slice(uri.indexOf(",") + 1));
  }
}
