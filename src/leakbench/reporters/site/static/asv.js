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

  if (!location.hash) history.replaceState(null, "", `#${new URLSearchParams(start)}`);
})();
