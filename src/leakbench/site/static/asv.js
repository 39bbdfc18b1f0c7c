// Answers asv-tachyon's requests from the data in the page, so that it needs no server.
(() => {
  "use strict";

  const { index, graphs, subjects, start } = JSON.parse(
    document.getElementById("asv-data").textContent,
  );

  // A tick between two versions would be labelled "0.5", which reads like a version.
  index.revision_to_hash = new Proxy(index.revision_to_hash, {
    get: (names, revision) => names[revision] ?? " ",
  });

  const files = new Map([
    ["index.json", index],
    ["commits.json", { by_revision: subjects }],
  ]);
  const fileName = (text) => encodeURIComponent(text.replace(/[<>:"/\\|?*\x00-\x1f]/g, "_"));
  for (const [machine, variant, benchmark, points] of graphs) {
    const parts = ["graphs", `machine-${machine}`, `variant-${variant}`, `${benchmark}.json`];
    files.set(parts.map(fileName).join("/"), points);
  }

  window.fetch = async (path) => ({
    ok: files.has(path),
    status: files.has(path) ? 200 : 404,
    json: async () => files.get(path),
  });

  // The y axis has a fixed width, and would cut "0.8000 threads" down to "000 threads".
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    if (this.textAlign !== "right") return fillText.call(this, text, x, y);
    const [, number, unit] = text.match(/^(-?[\d.]+(?:e[+-]\d+)?) ?(.*)/) ?? [];
    const label = number ? `${Number(number)} ${unit}` : text;
    if (!number || this.measureText(label).width <= x) return fillText.call(this, label, x, y, x);
    const half = 6 * devicePixelRatio;
    fillText.call(this, String(Number(number)), x, y - half, x);
    fillText.call(this, unit, x, y + half, x);
  };

  if (!location.hash) history.replaceState(null, "", `#${new URLSearchParams(start)}`);
})();
