// Unpack what the page holds, and start.

function unpack(id) {
  const packed = new Blob([fromBase64(byId(id).textContent)]).stream();
  return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).text();
}

async function main() {
  const data = JSON.parse(await unpack("packed-data"));
  offerSaving(data.tables);
  if (data.explorer) {
    document.head.append(element("script", {}, await unpack("packed-plotly")));
    byId("views").hidden = false;
    await new Explorer(data.explorer).start();
  }
  document.body.dataset.ready = "yes";
}

main();
