// The site's cases, and how to find them by a package, a name or words.
"use strict";

const catalog = (() => {
  const FILLER = new Set(
    `a after all am an and any are as at be by can do does each every for from get has have how i if in
    is it its keep keeps leak leaking leaks leaky memory my never no not of on or problem t than that
    the this to up use using version when while why will with`.split(/\s+/),
  );

  const rows = new Map(
    [...document.querySelectorAll(".case")].map((row) => [row.dataset.case, row]),
  );
  const data = JSON.parse(document.getElementById("lookup-data").textContent);
  const cases = [...caseIndex].map(([name, [, library, ...others]]) => {
    const row = rows.get(name);
    const { textContent: title, href } = row.querySelector("h4 a");
    const names = [library, ...others];
    const headline = wordsOf([name, title, ...names, ...names.map(squash)].join(" ")).join(" ");
    const words = ` ${headline} ${wordsOf(data[name].trigger ?? "").join(" ")} ${data[name].words}`;
    const packageName = judge.family(requirements.canonical(data[name].package ?? library));
    return { ...data[name], name, library, title, href, row, names, headline, words, packageName };
  });

  function indexBy(keysOf) {
    const index = new Map();
    for (const known of cases) {
      for (const key of new Set(keysOf(known))) index.set(key, [...(index.get(key) ?? []), known]);
    }
    return index;
  }

  function wordsOf(text) {
    return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  }

  // A requirements file names Python packages, and a Scala library may share a name with one.
  const byPackage = indexBy((known) => (known.points && !known.foreign ? [known.packageName] : []));
  // The version of "DiffEqFlux 3.0" is not one of those measured, which are Julia's.
  const namesOf = (known) =>
    known.versions_of ? [known.versions_of, known.packageName] : known.names;
  const byName = indexBy((known) => (known.points ? namesOf(known).map(squash) : []));
  const needed = new Set(
    cases
      .flatMap(({ conditions = [], doubts = [] }) => [...conditions, ...doubts])
      .map((one) => one.name),
  ).add(judge.PYTHON);

  const ofPackage = (name) => byPackage.get(judge.family(name)) ?? [];
  const called = (name) => byPackage.get(judge.family(name)) ?? byName.get(squash(name)) ?? [];
  /** Whether some case's answer depends on this package's version. */
  const isNeeded = (name) => needed.has(judge.family(name));

  /** A library whose name is one slip of the keyboard away. */
  function nearest(name) {
    const slips = (word) => [
      word,
      ...[...word].map((_, i) => word.slice(0, i) + word.slice(i + 1)),
    ];
    const typed = new Set(name.length > 3 && name.length < 60 ? slips(squash(name)) : []);
    const key = [...byName.keys()].find(
      (one) => one.length > 3 && slips(one).some((s) => typed.has(s)),
    );
    return byName.get(key)?.[0];
  }

  /** The cases that have most of the words, best first. A rare word counts for more. */
  function search(text) {
    const stems = [...new Set(wordsOf(text))]
      .filter((word) => !FILLER.has(word) && !/^\d+$/.test(word))
      .slice(0, 40)
      .map((word) => word.replace(/(?<=.{4})(ing|ed|e?s)$/, ""))
      .map((stem) => (stem.length < 4 ? ` ${stem}` : stem));
    const scores = new Map();
    for (const stem of stems) {
      const having = cases.filter((known) => known.words.includes(stem));
      for (const known of having) {
        const [count, weight] = scores.get(known) ?? [0, 0];
        const prominent = ` ${known.headline}`.includes(stem);
        scores.set(known, [count + 1, weight + (prominent ? 2 : 1) / having.length]);
      }
    }
    const most = Math.max(...[...scores.values()].map(([count]) => count), stems.length / 3);
    const best = [...scores].filter(([, [count]]) => count >= most);
    return best.sort((a, b) => b[1][1] - a[1][1]).map(([known]) => known);
  }

  return { ofPackage, called, isNeeded, nearest, search };
})();
