// A sentence with its gold arcs above it, and the probe's below.

const WORD_FONT = "15px sans-serif";
const LABEL_FONT = "11px sans-serif";
const WORD_GAP = 16;
const ARC_STEP = 19;
const ROOT = 0;

function textWidth(text, font) {
  textWidth.context ??= element("canvas").getContext("2d");
  textWidth.context.font = font;
  return textWidth.context.measureText(text).width;
}

// Each arc gets a level, above every shorter arc that it overlaps. The root's is the highest.
function stacked(arcs) {
  const spans = arcs.filter((arc) => arc.head !== ROOT).map((arc) => ({ ...arc, from: Math.min(arc.word, arc.head), to: Math.max(arc.word, arc.head) }));
  spans.sort((a, b) => a.to - a.from - (b.to - b.from));
  spans.forEach((arc, number) => {
    const beneath = spans.slice(0, number).filter((other) => other.from < arc.to && arc.from < other.to);
    arc.level = 1 + Math.max(0, ...beneath.map((other) => other.level));
  });
  const level = 1 + Math.max(0, ...spans.map((arc) => arc.level));
  return [...spans, ...arcs.filter((arc) => arc.head === ROOT).map((arc) => ({ ...arc, level }))];
}

// `direction` is -1 for the arcs above the line `y`, and 1 for those below.
function drawArcs(arcs, centres, y, direction) {
  return arcs.flatMap((arc) => {
    const end = centres[arc.word - 1];
    const start = arc.head === ROOT ? end : centres[arc.head - 1] + 4 * Math.sign(arc.word - arc.head);
    const top = y + direction * ARC_STEP * arc.level;
    const bend = 7 * Math.sign(end - start);
    const knee = top - direction * 7;
    const over = `M${start},${y} V${knee} Q${start},${top} ${start + bend},${top} H${end - bend} Q${end},${top} ${end},${knee} V${y}`;
    const style = { fill: "none", stroke: arc.colour, "stroke-width": 1.4, "stroke-dasharray": arc.dashed ? "4 3" : "none" };
    const parts = [shape("path", { class: arc.kind, d: arc.head === ROOT ? `M${end},${top} V${y}` : over, ...style })];
    if (arc.directed) {
      const back = y + direction * 6;
      parts.push(shape("path", { d: `M${end},${y} L${end - 3},${back} H${end + 3} Z`, fill: arc.colour }));
    }
    if (arc.label) {
      const place = { x: (start + end) / 2, y: top - 3, "text-anchor": "middle" };
      parts.push(shape("text", { ...place, style: `font: ${LABEL_FONT}`, fill: "#444444" }, arc.label));
    }
    return parts;
  });
}

// `outcomes` are the sentence's examples, each with its gold head and whether the probe found it.
function drawTree(words, outcomes, wrongArcs, labels) {
  const arcOf = ({ example }) => ({ word: example.positions[0], head: example.head });
  const gold = outcomes.map((own) => ({ ...arcOf(own), kind: "gold", label: labels[own.example.tag], colour: "#444444", directed: true }));
  const found = outcomes.filter((own) => own.isRight).map((own) => ({ ...arcOf(own), kind: "found", colour: BLUE }));
  const wrong = wrongArcs.map(([word, head]) => ({ word, head, kind: "wrong", colour: ORANGE, dashed: true }));
  const above = stacked(gold);
  const below = stacked([...found, ...wrong]);
  const heightOf = (arcs) => ARC_STEP * Math.max(0, ...arcs.map((arc) => arc.level));

  const widths = words.map((word) => Math.max(textWidth(word, WORD_FONT), 14) + WORD_GAP);
  for (const arc of gold.filter((own) => Math.abs(own.word - own.head) === 1)) {
    widths[arc.word - 1] = Math.max(widths[arc.word - 1], 1.4 * textWidth(arc.label, LABEL_FONT));
  }
  let width = 4;
  const centres = widths.map((own) => (width += own) - own / 2);
  const line = heightOf(above) + 34;
  const height = line + 16 + heightOf(below);

  const verdicts = new Map(outcomes.map((own) => [own.example.positions[0], own.verdict]));
  const texts = words.flatMap((word, place) => {
    const text = shape("text", { x: centres[place], y: line, "text-anchor": "middle", style: `font: ${WORD_FONT}` }, word);
    const verdict = verdicts.get(place + 1);
    if (!verdict) return [text];
    const box = { x: centres[place] - widths[place] / 2 + 4, y: line - 15, width: widths[place] - 8, height: 21, rx: 3 };
    const look = verdict === "won" ? { fill: "#cfe6f5" } : { fill: "#fbdcc4", stroke: ORANGE, "stroke-dasharray": "3 2" };
    return [shape("rect", { class: verdict, ...box, ...look }), text];
  });
  const described = `${words.join(" ")} The probe finds ${found.length} of its ${gold.length} arcs.`;
  return shape(
    "svg",
    { class: "tree", width: width + 4, height, role: "img", "aria-label": described },
    shape("rect", { width: "100%", height: "100%", fill: "white" }),
    ...drawArcs(above, centres, line - 18, -1),
    ...texts,
    ...drawArcs(below, centres, line + 9, 1),
  );
}
