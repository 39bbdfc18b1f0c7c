// From what is in the box to an answer, as data.
"use strict";

const query = (() => {
  const NUMBER = String.raw`v?\d[\w.!+*]*(?:-(?:\d|rc|dev|post|alpha|beta)[\w.]*)?`;
  const BOUND = String.raw`(?:===|[=!~<>]=|[<>])\s*${NUMBER}`;
  // Words, and then either bounds or a plain version.
  const PHRASE = new RegExp(
    String.raw`([a-z][\w.: -]*?)(?:\[[^\]]*\])?(?:\s*(${BOUND}(?:\s*,\s*${BOUND})*)|(?:\s*[=@:]\s*|\s+(?:version\s+)?|-(?=\d+\.))(${NUMBER}))`,
    "gi",
  );
  const LONGEST_TYPED = 300;
  const LONGEST_SHARED = 1500; // servers refuse a long address

  const matters = (name) => catalog.ofPackage(name).length > 0 || catalog.isNeeded(name);

  /** Of "a leak in scikit learn", the name at its end; null if no case goes by one. */
  function nameIn(phrase) {
    const words = phrase.trim().split(/\s+/);
    const endings = words.map((_, i) => requirements.canonical(words.slice(i).join("-")));
    return endings.find((name) => catalog.called(name).length || catalog.isNeeded(name)) ?? null;
  }

  /** One line as people type it: "pandas 1.3.2", "sklearn", "gpflow 2.9.0 with tensorflow 2.14". */
  function typed(line) {
    const strict = requirements.parseLine(line);
    if (strict && (strict.version || strict.range.specifiers.length || matters(strict.name))) {
      return [strict];
    }
    const short = line.slice(0, LONGEST_TYPED).replace(/^.*\binstall\s+|["']/g, "");
    const phrases = [...short.matchAll(PHRASE)];
    // Where every name is one word it is a list of versions, and else a sentence with a number.
    const isList =
      !/\w/.test(short.replace(PHRASE, "")) && phrases.every(([, words]) => !/\s/.test(words));
    const entries = phrases.map(([, words, bounds, number]) => {
      const name = nameIn(words) ?? (isList && words);
      return (
        name &&
        requirements.entry(
          name,
          (bounds ?? `==${number}`).replace(/\.x$/i, ".*").replace(/\.$/, ""),
        )
      );
    });
    if (!phrases.length && catalog.called(line).length)
      return [requirements.entry(squash(line), "")];
    return entries.filter(Boolean);
  }

  function answerTyped(line) {
    const asked = typed(line);
    const entries = requirements.narrow(asked);
    const outcomes = judge.all(entries, (entry) => catalog.called(entry.name));
    const others = entries.filter((entry) => !catalog.called(entry.name).length);
    const hasVersion = outcomes.some(({ entry }) => entry.version || entry.range.specifiers.length);
    const answered = new Set(outcomes.map(({ known }) => known));
    const related = hasVersion ? [] : catalog.search(line).filter((known) => !answered.has(known));
    const noCase = others.filter((entry) => !outcomes.length || !catalog.isNeeded(entry.name));
    const unread = asked.length || related.length ? [] : requirements.read([line]).unread;
    return {
      outcomes,
      related,
      noCase: noCase.filter((entry) => entry.name !== judge.PYTHON || !related.length),
      unread: unread.filter(({ text }) => /^-|[=<>~@/]/.test(text)),
      nearest: !outcomes.length && !related.length && catalog.nearest(others[0]?.name ?? line),
      shared: line.replace(/\/\/[^/\s]*@/g, "//").slice(0, LONGEST_SHARED),
    };
  }

  function answerFile(lines) {
    const { entries, unread } = requirements.read(lines);
    const relevant = entries.filter((entry) => matters(entry.name));
    const others = entries.filter(
      ({ name }) => !catalog.ofPackage(name).length && name !== judge.PYTHON,
    );
    const unreadText = unread.map(({ text }) => text).join(" "); // a traceback, perhaps
    // Only requirements go into the address: a file's other lines may hold a password.
    const [all, few] = [entries, relevant].map((some) => some.map(requirements.spell).join("\n"));
    return {
      outcomes: judge.all(requirements.narrow(relevant), (entry) => catalog.ofPackage(entry.name)),
      related: entries.some((entry) => entry.version) ? [] : catalog.search(unreadText),
      noCase: [...new Map(others.map((entry) => [entry.name, entry])).values()],
      unread,
      packages: new Set(entries.map((entry) => entry.name)).size,
      shared: all.length > LONGEST_SHARED ? few : all,
      sharesAll: !unread.length && all.length <= LONGEST_SHARED,
    };
  }

  /** Null for an empty box. */
  function answer(text) {
    if (!text.trim()) return null;
    const lines = requirements.linesOf(text);
    return lines.length === 1 ? answerTyped(lines[0]) : answerFile(lines);
  }

  return { answer };
})();
