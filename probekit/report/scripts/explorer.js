// The reader's choices, and the views that follow them.

const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const VERDICTS = [null, "won", "lost"];

class Explorer {
  constructor(data) {
    for (const task of data.tasks) {
      task.subjects = task.encoders.filter((encoder) => encoder.baselines);
      for (const baseline of task.subjects.flatMap((own) => own.baselines)) baseline.isTwin = baseline.name === data.twin;
    }
    this.data = data;
    this.curves = new ChartView("curves", "the layer curves");
    this.map = new ChartView("map", "the map");
    this.sideBySide = new ChartView("side-by-side", "the encoders side by side");
    this.confusions = new ChartView("confusions", "the confusions");
    this.sentences = new SentencesView();
    this.choice = { fewErrors: data.fewErrors, verdict: null };
  }

  async start() {
    const task = this.data.tasks[this.data.firstTask];
    const highest = task.subjects.reduce((best, own) => (own.best.score > best.best.score ? own : best));
    await this.choose({ task, encoder: highest });

    const on = (id, change) => byId(id).addEventListener("change", (event) => change(event.target.selectedIndex));
    on("task", (number) => this.choose({ task: this.data.tasks[number] }));
    on("encoder", (number) => this.choose({ encoder: this.choice.task.subjects[number] }));
    on("baseline", (number) => this.choose({ baseline: this.choice.encoder.baselines[number] }));
    on("layer", (layer) => this.chooseCell({ layer }));
    on("tag", (tag) => this.chooseCell({ tag }));
    on("verdict", (number) => this.chooseCell({ verdict: VERDICTS[number] }));
    this.map.node.addEventListener("keydown", (event) => this.onKey(event));
    this.map.node.on("plotly_click", ({ points: [point] }) => {
      this.chooseCell({ layer: point.x, tag: point.y });
      this.goToSentences();
    });
  }

  // What the reader did not change keeps its name, if the new task or encoder has that.
  async choose(change) {
    const before = this.choice;
    const wanted = { ...before, ...change };
    const { task } = wanted;
    const namesake = (items, item) => items.find((own) => own.name === item?.name) ?? items[0];
    const encoder = namesake(task.subjects, wanted.encoder);
    const baseline = namesake(encoder.baselines, wanted.baseline);
    const layer = encoder === before.encoder ? before.layer : bestLayer(encoder);
    const tag = task === before.task ? before.tag : 0;
    const choice = (this.choice = { ...wanted, encoder, baseline, layer, tag });

    const { tasks } = this.data;
    setOptions(byId("task"), tasks.map((own) => own.title), tasks.indexOf(task));
    setOptions(byId("encoder"), task.subjects.map((own) => own.name), task.subjects.indexOf(encoder));
    setOptions(byId("baseline"), encoder.baselines.map((own) => own.name), encoder.baselines.indexOf(baseline));
    setOptions(byId("layer"), encoder.layers.map((_, number) => layerTitle(task, encoder, number)), layer);
    setOptions(byId("tag"), task.tags.map((own) => withMeaning(tagTitle(own), own.meaning)), tag);
    this.explain();
    this.drawCell();
    await Promise.all([
      this.curves.draw(layerCurves(choice)),
      this.map.draw(tagMap(choice)),
      this.sideBySide.draw(task.subjects.length + task.references.length > 1 && sideBySide(choice)),
      this.confusions.draw(encoder.confusion?.length && confusions(choice)),
    ]);
  }

  explain() {
    const { task, encoder, baseline } = this.choice;
    const withTrees = this.data.tasks.find((own) => own.held?.hasArcs);
    const sentences = [`The task is ${withMeaning(task.title, task.meaning)}.`, `The baseline, ${baseline.name}, is ${baseline.meaning}.`];
    if (withTrees && !task.held?.hasArcs) sentences.push(`To see trees, choose the task ${withTrees.title}.`);
    byId("on-choice").textContent = sentences.join(" ");
    const hidden = task.hiddenTags ? ` Tags hidden for having under ${task.leastCount} examples: ${task.hiddenTags}.` : "";
    byId("on-map").textContent = `${task.measure} A number in parentheses rests on under ${this.data.fewErrors} errors of the baseline.${hidden}`;
    byId("caveats").replaceChildren(...encoder.caveats.map((text) => element("li", {}, text)));
    byId("caveats").closest(".view").hidden = !encoder.caveats.length;
  }

  chooseCell(change) {
    this.choice = { ...this.choice, ...change };
    Plotly.relayout(this.map.node, { shapes: [outlineOf(this.choice)] });
    this.drawCell();
  }

  drawCell() {
    const { layer, tag } = this.choice;
    byId("layer").selectedIndex = layer;
    byId("tag").selectedIndex = tag;
    byId("cell").textContent = `Chosen: ${describeCell(this.choice, layer, tag).join("; ")}.`;
    this.sentences.draw(this.choice);
  }

  onKey(event) {
    if (event.key === "Enter") this.goToSentences();
    if (!(event.key in MOVES)) return;
    event.preventDefault();
    const { task, encoder, layer, tag } = this.choice;
    const [across, down] = MOVES[event.key];
    const within = (place, items) => Math.min(Math.max(place, 0), items.length - 1);
    this.chooseCell({ layer: within(layer + across, encoder.layers), tag: within(tag + down, task.tags) });
  }

  goToSentences() {
    byId("sentences").scrollIntoView();
    byId("sentences").focus({ preventScroll: true });
  }
}
