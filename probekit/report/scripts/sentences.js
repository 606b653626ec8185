// The sentences behind one cell of the map, with the examples that the states win and lose.

const SENTENCES_AT_ONCE = 8;
const TREES_AT_ONCE = 4;
const SIGNS = { won: "✓", lost: "✗" };

// Return each sentence's examples with their verdicts. As in the map, an error on a tag is a
// miss of it or a false alarm.
function judge({ task, encoder, baseline, layer, tag }) {
  const { labels, sentences } = task.held;
  const features = encoder.layers[layer].name;
  const own = encoder.guesses[features];
  const other = baseline.isTwin ? task.encoders[encoder.twin].guesses[features] : encoder.guesses[baseline.name];
  const wanted = task.tags[tag].name;
  const guessed = (code) => (code && task.guessesTags ? labels[code - 1] : null);
  const errs = (code, gold) => code > 0 && (wanted === null || wanted === gold || wanted === guessed(code));

  let next = 0;
  return sentences.map((sentence, number) => {
    const outcomes = sentence.examples.map((example) => {
      const index = next++;
      const gold = labels[example.tag];
      const isLost = errs(own[index], gold);
      const verdict = isLost === errs(other[index], gold) ? null : isLost ? "lost" : "won";
      return { example, gold, verdict, isRight: !own[index], mistake: guessed(isLost ? own[index] : other[index]) };
    });
    return { number, words: sentence.words, outcomes };
  });
}

function verdictNote({ verdict, gold, mistake }) {
  return element("small", {}, `${SIGNS[verdict]} `, element("bdi", {}, gold), ...(mistake ? [", not ", element("bdi", {}, mistake)] : []));
}

// Words are marked in one copy of their sentence. A span or a pair gets a copy of its own.
function markedSentence({ words, outcomes }, unit) {
  const judged = outcomes.filter((own) => own.verdict);
  const copy = (marked, noteEach) => {
    const parts = words.flatMap((word, place) => {
      const own = marked.find(({ example }) => example.positions.includes(place + 1));
      if (!own) return [word, " "];
      return [element("mark", { class: own.verdict }, element("bdi", {}, word), ...(noteEach ? [verdictNote(own)] : [])), " "];
    });
    return element("p", { dir: "auto" }, ...parts);
  };
  if (unit === "word") return judged.length ? [copy(judged, true)] : [];
  return judged.map((own) => {
    const asked = own.example.positions.length ? [] : [element("bdi", {}, own.example.text)];
    return fill(copy([own], false), {}, [element("mark", { class: own.verdict }, ...asked, verdictNote(own))]);
  });
}

function treeOf(sentence, { task, encoder, layer }) {
  const wrongArcs = encoder.wrongArcs[encoder.layers[layer].name]?.[sentence.number] ?? [];
  const tree = drawTree(sentence.words, sentence.outcomes, wrongArcs, task.held.labels);
  const actions = figureActions(() => `tree ${sentence.words.join(" ")}`, () => new XMLSerializer().serializeToString(tree));
  return [element("div", { class: "scroll", tabindex: 0 }, tree), saveBar("this tree", actions)];
}

function describeSentences({ task, encoder, baseline, layer }, outcomes) {
  const total = (verdict) => count(outcomes.filter((own) => own.verdict === verdict).length);
  const { sentences, total: all, hasArcs } = task.held;
  const notes = [`Against ${baseline.name}, the states win ${total("won")} ${task.unit}s and lose ${total("lost")}.`];
  if (sentences.length < all) {
    notes.push(`That is in ${count(sentences.length)} of the ${count(all)} test sentences: the page holds a sample with every tag in it.`);
  }
  if (encoder.seeds > 1) notes.push("These are the first seed's guesses.");
  if (hasArcs && !encoder.wrongArcs[encoder.layers[layer].name]) {
    notes.push("These results were stored without the probe's wrong arcs. Probe again to see them.");
  }
  return notes.join(" ");
}

class SentencesView {
  constructor() {
    this.list = byId("sentence-list");
    this.more = byId("more-sentences");
    this.more.addEventListener("click", () => this.showMore());
  }

  draw(choice) {
    const { held } = choice.task;
    byId("sentences").hidden = !held;
    if (!held) return;
    const sentences = judge(choice);
    const isShown = ({ verdict }) => (choice.verdict ? verdict === choice.verdict : verdict);
    this.choice = choice;
    this.waiting = sentences.filter((sentence) => sentence.outcomes.some(isShown));
    byId("sentence-count").textContent = describeSentences(choice, sentences.flatMap((own) => own.outcomes));
    byId("on-trees").hidden = !held.hasArcs;
    byId("on-marks").hidden = held.hasArcs;
    this.list.replaceChildren();
    this.showMore();
  }

  showMore() {
    const { task } = this.choice;
    for (const sentence of this.waiting.splice(0, task.held.hasArcs ? TREES_AT_ONCE : SENTENCES_AT_ONCE)) {
      const parts = task.held.hasArcs ? treeOf(sentence, this.choice) : markedSentence(sentence, task.unit);
      this.list.append(element("li", {}, ...parts));
    }
    this.more.disabled = !this.waiting.length;
    this.more.textContent = this.waiting.length ? `Show more (${count(this.waiting.length)} left)` : "There are no more";
  }
}
