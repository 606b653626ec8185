// Saving tables and figures from the page.

const PNG_SCALE = 3;

function download(name, content, type = "text/plain") {
  const url = URL.createObjectURL(new Blob([content], { type }));
  element("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

const fileStem = (title) => title.replace(/\W+/g, "-").replace(/^-|-$/g, "").slice(0, 80) || "figure";

function saveBar(what, actions) {
  const buttons = Object.entries(actions).map(([kind, action]) => {
    const button = element("button", { "aria-label": `Save ${what} as ${kind}` }, kind);
    button.addEventListener("click", action);
    return button;
  });
  return element("p", { class: "save" }, "Save as ", ...buttons);
}

// A spreadsheet runs a cell that starts like a formula, so such text gets an apostrophe.
function toCsv(rows) {
  const cell = (value) => {
    if (typeof value !== "string") return value ?? "";
    return `"${value.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
  };
  return rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
}

async function toPng(svg) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  await image.decode();
  const canvas = element("canvas", {
    width: PNG_SCALE * image.naturalWidth,
    height: PNG_SCALE * image.naturalHeight,
  });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

// `title` and `svg` are functions, since a chart changes with the reader's choices.
function figureActions(title, svg) {
  return {
    SVG: async () => download(`${fileStem(title())}.svg`, await svg(), "image/svg+xml"),
    PNG: async () => download(`${fileStem(title())}.png`, await toPng(await svg()), "image/png"),
  };
}

// `tables` has the files of the page's tables, in their order.
function offerSaving(tables) {
  document.querySelectorAll("table").forEach((table, number) => {
    const files = tables[number];
    const save = (kind) => () => download(`${files.stem}.${kind}`, files[kind]);
    const actions = { LaTeX: save("tex"), CSV: save("csv"), Markdown: save("md") };
    table.parentNode.after(saveBar(`the table ${table.dataset.name}`, actions));
  });
  for (const image of document.querySelectorAll("figure img")) {
    const bytes = () => fromBase64(image.src.split(",")[1]);
    const actions = figureActions(() => image.dataset.name, () => new TextDecoder().decode(bytes()));
    image.parentNode.after(saveBar(`the figure ${image.alt}`, actions));
  }
}

function fromBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = characters.charCodeAt(place);
  return bytes;
}
