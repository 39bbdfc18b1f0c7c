// The look-up box, and its answer in words.
(() => {
  "use strict";

  const LABELS = {
    affected: "Affected",
    possible: "Possibly affected",
    other: "Not counted as a leak",
    unknown: "Not measured",
    clean: "Not affected",
  };
  const MOST_CARDS = 12; // more at once would make typing lag

  const form = document.getElementById("lookup");
  const box = form.elements.q;
  const summary = document.getElementById("answer-summary");
  const output = document.getElementById("answer");

  /** Children are nodes or text, never markup. One that is falsy is left out. */
  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.flat().filter(Boolean));
    return element;
  }

  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const needs = (conditions) => conditions.map((one) => one.text).join(" and ");
  const badge = (status, label) => make("span", { className: `verdict ${status}` }, label);
  const fact = (term, ...rest) => (rest[0] ? [make("dt", {}, term), make("dd", {}, ...rest)] : []);

  /** `audit` lists leaks alone, so a case of another kind is never a finding. */
  function statusOf({ status, known }) {
    return known.kind && ["affected", "possible"].includes(status) ? "other" : status;
  }

  function said({ version, leaks, note }) {
    if (leaks === null) return `${version} has no answer (${note})`;
    return leaks ? `${version} reproduces it (${note})` : `${version} does not reproduce it`;
  }

  function basis({ entry, status, why, near, known, unmet }) {
    const ends = [...new Set([near?.[0], near?.at(-1)])].filter(Boolean).map(said).join(", and ");
    const own = entry.version && near?.length === 1 && !near[0].version.compare(entry.version);
    const where = entry.range ? "In or beside this range," : "This version was not run;";
    const evidence = own ? `${ends}.` : `${where} ${ends}.`;
    switch (why) {
      case "no data":
        return "The case has no current measurement.";
      case "marker":
        return `Its marker keeps it from being installed (${entry.marker}).`;
      case "no release":
        return "This is no final release, so it may lack the fix.";
      case "gap":
        return ends ? evidence : "No version in this range was measured.";
      case "doubts":
        return `It leaks with ${needs(unmet)}, and has no answer without.`;
      case "conditions": {
        const start = `It leaks only with ${needs(known.conditions)}`;
        if (status === "clean") return `${start}, which you do not have.`;
        const { name, ends: [edge] } = known.conditions[0];
        return `${start}, which is not settled here. Add the version that you have, as in “${name}==${edge}”.`;
      }
      default:
        if (status !== "possible") return evidence;
        return entry.range.specifiers.length
          ? `The range allows an affected version: ${ends}.`
          : "Some versions are affected. Add yours for an answer.";
    }
  }

  function fix({ fixed, exact }) {
    if (!fixed) return "No later version was measured to be free of it.";
    return exact
      ? `Fixed in ${fixed}.`
      : `Fixed by ${fixed}; releases just before it were not measured.`;
  }

  function workaround([about, code, limits]) {
    return [
      make("p", {}, about),
      code && make("pre", { tabIndex: 0 }, make("code", {}, code)),
      limits && make("p", { className: "note" }, `Limits: ${limits}`),
    ];
  }

  function advice(outcome) {
    const { known, status, why } = outcome;
    const cures = (known.workarounds ?? []).map((one) => make("div", {}, workaround(one)));
    const caveats =
      known.caveats &&
      make(
        "div",
        { className: "caveats" },
        known.caveats.map((text) => make("p", {}, text)),
      );
    if (!("fixed" in outcome)) return status === "clean" && caveats;
    return make(
      "dl",
      {},
      fact("Trigger", known.trigger),
      fact("Only with", !why && known.conditions && needs(known.conditions)),
      fact("Fix", fix(outcome), caveats),
      fact(
        cures.length > 1 ? "Workarounds" : "Workaround",
        cures.length ? cures : "None was measured to work.",
      ),
    );
  }

  function card(outcome) {
    const { entry, known } = outcome;
    const status = statusOf(outcome);
    const element = make(
      "article",
      { className: "card outcome" },
      make(
        "h3",
        {},
        badge(status, LABELS[status]),
        ` ${known.versions_of ?? known.library} ${entry.version ?? entry.range}`.trimEnd() + ": ",
        make("a", { href: known.href }, known.title),
      ),
      make(
        "p",
        {},
        basis(outcome),
        status === "other" && ` The case is filed as ${known.kind}, and audit lists only leaks.`,
      ),
      known.row.querySelector(".stretches").cloneNode(true),
      advice(outcome),
    );
    Object.assign(element.dataset, {
      status,
      of: known.name,
      requirement: requirements.spell(entry),
    });
    return element;
  }

  function hit(known) {
    const row = known.row.cloneNode(true);
    Object.assign(row, { hidden: false, className: "hit" }).removeAttribute("data-case");
    return make("div", { className: "found" }, make("h3", {}, known.library), row);
  }

  /** The first few of `items`, and a button for the rest. */
  function limited(items, draw) {
    const more = make("button", { type: "button", className: "more" }, `Show all ${items.length}`);
    more.onclick = () => more.replaceWith(...items.slice(MOST_CARDS).map(draw));
    return [...items.slice(0, MOST_CARDS).map(draw), items.length > MOST_CARDS && more];
  }

  function noCase(entries, nearest) {
    const names = entries
      .slice(0, 200)
      .map((entry) => entry.name)
      .join(", ");
    const text = entries.length
      ? names + (entries.length > 200 ? ", …" : "")
      : "Nothing here matches.";
    const guess = nearest && make("a", { href: nearest.href }, nearest.library);
    return make(
      "article",
      { className: "card no-case" },
      make("h3", {}, badge("none", "No case"), " ", make("span", {}, text)),
      guess && make("p", {}, "Did you mean ", guess, "?"),
      make(
        "p",
        { className: "note" },
        "That does not show that nothing leaks: this site knows only its own cases.",
      ),
    );
  }

  function notRead(lines) {
    const item = ({ text, reason }) => make("li", {}, make("code", {}, text), ` ${reason}`);
    return make(
      "article",
      { className: "card not-read" },
      make("h3", {}, badge("unknown", "Not checked"), ` ${counted(lines.length, "line")}`),
      make("ul", {}, limited(lines, item)),
      make(
        "p",
        { className: "note" },
        "This box reads requirements files and the output of pip list. For a lock, a conda file or pyproject.toml, run: leakbench audit FILE",
      ),
    );
  }

  function summarise({ outcomes, related, noCase, unread, packages, sharesAll }) {
    const counts = [
      ...Object.entries(LABELS).map(([status, label]) => [
        outcomes.filter((one) => statusOf(one) === status).length,
        label.toLowerCase(),
      ]),
      [noCase.length, "with no case"],
      [unread.length, "not checked"],
    ];
    const parts = counts.filter(([count]) => count).map(([count, words]) => `${count} ${words}`);
    if (related.length) parts.push(`${counted(related.length, "case")} with these words`);
    const start = packages === undefined ? "" : `${counted(packages, "package")}: `;
    const note =
      sharesAll === false ? " The address holds only the lines that decide an answer." : "";
    return `${start}${parts.join(", ") || "nothing found"}.${note}`;
  }

  /** Returns what the address should hold. */
  function draw() {
    const answer = query.answer(box.value);
    box.rows = Math.min(box.value.split("\n").length, 8);
    summary.textContent = answer ? summarise(answer) : "";
    if (!answer) {
      output.replaceChildren();
      return "";
    }
    const order = Object.keys(LABELS);
    const outcomes = answer.outcomes.sort(
      (a, b) => order.indexOf(statusOf(a)) - order.indexOf(statusOf(b)),
    );
    const nothing = !outcomes.length && !answer.related.length && !answer.unread.length;
    const parts = [
      ...limited(outcomes, card),
      answer.unread.length && notRead(answer.unread),
      (answer.noCase.length || nothing) && noCase(answer.noCase, answer.nearest),
      answer.related.length && make("div", { className: "groups" }, limited(answer.related, hit)),
    ];
    output.replaceChildren(...parts.filter(Boolean));
    return answer.shared;
  }

  let shared, retry;

  function share() {
    clearTimeout(retry);
    try {
      address.set({ q: shared });
    } catch {
      retry = setTimeout(share, 2000); // browsers limit how often an address may change
    }
  }

  box.addEventListener("input", () => {
    shared = draw();
    share();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  address.follow(() => {
    if (address.get("q") === shared) return; // a link within the page must not cut a pasted file down
    box.value = shared = address.get("q");
    draw();
  });
})();
