// What `leakbench audit` says of one requirement and one case. It follows tasks/audit/findings.py
// and ranges.py, and tests/reporters/site/test_lookup.py holds the two to the same answers.
"use strict";

const judge = (() => {
  const PYTHON = "python";
  const ANY_PYTHON = Array.from({ length: 24 }, (_, i) => Version.parse(`3.${i + 6}`));

  const families = JSON.parse(document.getElementById("lookup-families").textContent);
  const [BUILD, BUILD_LABEL] = [families.suffix, families.label].map((text) => new RegExp(text));
  const SAME_CODE = new Map(Object.entries(families.same));

  function family(name) {
    const plain = name.replace(BUILD, "");
    return SAME_CODE.get(plain) ?? plain;
  }
  const samplesOf = (entry, marks) => (entry.range ? entry.range.samples(marks) : [entry.version]);
  const series = ({ release: [major, minor = 0] }) => `${major}.${minor}`;
  const agreed = (answers) => (new Set(answers).size === 1 ? answers[0] : null);

  /** A case's measured versions, oldest first. `leaks` is null where there is no answer. */
  function pointsOf(known) {
    return known.points.flatMap(([leaks, versions, notes]) =>
      versions
        .split(" ")
        .map((text, i) => ({ version: Version.parse(text), leaks, note: notes?.[i] })),
    );
  }

  function around(points, version) {
    const below = points.filter((point) => point.version.compare(version) <= 0).slice(-1);
    const above = points.filter((point) => point.version.compare(version) > 0).slice(0, 1);
    return below.length && !below[0].version.compare(version) ? below : [...below, ...above];
  }

  function encloseLeak(near, version) {
    const enclosed = near.length === 2 || near.some((point) => !point.version.compare(version));
    return enclosed && near.every((point) => point.leaks);
  }

  /** The measurements that speak for `version`, and their answer: true, false or null. */
  function answerAt(points, version) {
    const answered = around(
      points.filter((point) => point.leaks !== null),
      version,
    );
    if (encloseLeak(answered, version)) return { version, near: answered, leaks: true };
    const near = around(points, version);
    const newest = points.at(-1);
    if (newest?.leaks && newest.version.compare(version) < 0) return { version, near, leaks: true };
    const clean = near.length && near.every((point) => point.leaks === false);
    return { version, near, leaks: clean ? false : null };
  }

  /** A sample of a range that has no answer is left out where it is probably no release. */
  function answersOf(points, entry) {
    const measured = points.map((point) => point.version);
    const answers = samplesOf(entry, measured).map((version) => answerAt(points, version));
    if (!entry.range) return answers;
    return answers.filter(({ version, near: [before, after], leaks }) => {
      const real = [...measured, ...entry.range.named].some((one) => !one.compare(version));
      if (leaks !== null || real) return true;
      const oneMajor = after && before.version.release[0] === after.version.release[0];
      const adjacent = oneMajor && before.version.isFollowedBy(after.version);
      return version.compare(measured.at(-1)) < 0 && !adjacent;
    });
  }

  /** Whether `version` meets a condition; null in the gap that was not measured. */
  function holds([edge, clean], version) {
    const direction = edge.compare(clean);
    if (version.compare(edge) * direction >= 0) return true;
    if (version.compare(clean) * direction <= 0) return false;
    const own = (one) => one.release.slice(0, 2).join();
    if (own(edge) === own(clean)) return null;
    return own(version) === own(edge) ? true : own(version) === own(clean) ? false : null;
  }

  function stateOf({ name, edge, clean }, entry, entries, pythonsOf) {
    const ends = [edge, clean].map(Version.parse);
    const over = (versions) => agreed(versions.map((version) => holds(ends, version)));
    if (name === PYTHON) return over(pythonsOf(entry.ways));
    const others = entries.filter(
      (other) =>
        family(other.name) === name && pythonsOf(markers.both(entry.ways, other.ways)).length,
    );
    const states = others.map((other) => over(samplesOf(other, ends)));
    const always = others.some((other) => requirements.comesWith(other, entry));
    return states.includes(true) || (always ? agreed(states) : null);
  }

  /** The first X.Y.Z of every stretch that starts at a landmark or just after one. */
  function startsAround(landmarks) {
    const starts = landmarks.flatMap(({ release: [x, y = 0, z = 0] }) =>
      [`${y}.0`, `${y}.${z}`, `${y}.${z + 1}`, `${y + 1}.0`]
        .map((rest) => `${x}.${rest}`)
        .concat(`${x + 1}.0.0`),
    );
    return [...new Set(["0.0.0", ...starts])].map(Version.parse);
  }

  /** A function from a marker to the X.Y on which it can hold, of those that `entries` allow. */
  function pythonsFor(entries) {
    const stated = entries.filter((entry) => entry.name === PYTHON);
    const named = [...ANY_PYTHON, ...stated.flatMap((entry) => samplesOf(entry, []))];
    const isStated = (python) =>
      stated.some(({ range, version }) =>
        range ? range.allows(python) : python.startsWith(0, version.release),
      );
    const known = new Map();
    return (ways) => {
      const key = JSON.stringify(ways);
      if (!known.has(key)) {
        const all = startsAround([...named, ...markers.pythonsNamed(ways)]);
        const met = markers.pythonsMeeting(ways, all.some(isStated) ? all.filter(isStated) : all);
        known.set(key, [...new Set(met.map(series))].map(Version.parse));
      }
      return known.get(key);
    };
  }

  /** Whether its neighbours speak for it. A pre-release may branch off before their fix. */
  function isRelease({ version }, points) {
    if (!version) return true;
    if (version.local && !BUILD_LABEL.test(version.local.replace(/[-_]/g, "."))) return false;
    const early = version.pre || version.dev !== undefined;
    return !early || points.some((point) => !point.version.compare(version));
  }

  function finding(points, leaking, status) {
    const newest = leaking.at(-1).version;
    const fixed = points.find((one) => one.leaks === false && one.version.compare(newest) > 0);
    const last = points.slice(0, points.indexOf(fixed)).findLast((one) => one.leaks);
    const exact = fixed && last.version.isFollowedBy(fixed.version);
    const near = [...new Set(leaking.flatMap((answer) => answer.near))];
    return { status, near, fixed: fixed?.version, exact };
  }

  /** `status` is affected, possible, clean or unknown; `why` says what kept it from the first. */
  function outcome(entry, known, entries, pythonsOf) {
    const points = (known.parsed ??= pointsOf(known));
    const answers = points.length ? answersOf(points, entry) : [];
    const clean = answers.length && answers.every((answer) => answer.leaks === false);
    if (clean && isRelease(entry, points)) {
      return {
        status: "clean",
        why: "measured",
        near: [...new Set(answers.flatMap((one) => one.near))],
      };
    }
    if (!pythonsOf(entry.ways).length) return { status: "unknown", why: "marker" };
    if (points.every((point) => point.leaks === null)) return { status: "unknown", why: "no data" };
    const { conditions = [], doubts = [] } = known;
    const state = (condition) => stateOf(condition, entry, entries, pythonsOf);
    const states = conditions.map(state);
    if (states.includes(false) && !states.includes(true))
      return { status: "clean", why: "conditions" };
    if (clean) return { status: "unknown", why: "no release" };
    const leaking = answers.filter((answer) => answer.leaks);
    if (!leaking.length) {
      return {
        status: "unknown",
        why: "gap",
        near: answers.find((one) => one.leaks === null)?.near ?? [],
      };
    }
    if (leaking.length < answers.length) return finding(points, leaking, "possible");
    const unmet = doubts.filter((condition) => state(condition) === false);
    if (unmet.length) return { ...finding(points, leaking, "unknown"), why: "doubts", unmet };
    if (states.includes(false) || (states.length && !states.includes(true))) {
      return { ...finding(points, leaking, "unknown"), why: "conditions" };
    }
    return finding(points, leaking, "affected");
  }

  /** An outcome for each distinct entry and each of `casesOf(entry)`. */
  function all(entries, casesOf) {
    const pythons = pythonsFor(entries);
    const distinct = new Map(entries.map((entry) => [requirements.spell(entry), entry]));
    return [...distinct.values()].flatMap((entry) =>
      casesOf(entry).map((known) => ({ entry, known, ...outcome(entry, known, entries, pythons) })),
    );
  }

  return { PYTHON, family, all };
})();
