// Versions and ranges as Python's packaging standard (PEP 440) orders and matches them.
"use strict";

class Version {
  static #FORM =
    /^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|beta|preview|pre|rc|[abc])[-_.]?(\d*))?(?:-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?$/;

  /** Null if `text` is none. A local part, as in 2.4.0+cpu, is noted and plays no part. */
  static parse(text) {
    const parts = Version.#FORM.exec(text.trim().toLowerCase());
    return parts && new Version(parts);
  }

  constructor([text, epoch = 0, release, stage, number, dashed, post = dashed, dev, local]) {
    Object.assign(this, { text, local, epoch: +epoch, release: release.split(".").map(Number) });
    this.pre = stage && [{ a: 0, b: 1 }[stage[0]] ?? 2, +number];
    this.post = post === undefined ? undefined : +post;
    this.dev = dev === undefined ? undefined : +dev;
    const onlyDev = this.post === undefined && this.dev !== undefined;
    this.suffix = [...(this.pre ?? [onlyDev ? -1 : 3, 0]), this.post ?? -1, this.dev ?? Infinity];
  }

  static #order(ours, theirs) {
    for (let i = 0; i < Math.max(ours.length, theirs.length); i++) {
      const [a, b] = [ours[i] ?? 0, theirs[i] ?? 0];
      if (a !== b) return a < b ? -1 : 1;
    }
    return 0;
  }

  /** Below zero if this is the older. Only the first `depth` suffixes count. */
  compare(other, depth) {
    return (
      this.epoch - other.epoch ||
      Version.#order(this.release, other.release) ||
      Version.#order(this.suffix.slice(0, depth), other.suffix.slice(0, depth))
    );
  }

  startsWith(epoch, numbers) {
    return this.epoch === epoch && numbers.every((n, i) => n === (this.release[i] ?? 0));
  }

  /** The next patch release, and the next minor one. */
  get successors() {
    const [major, minor = 0, patch = 0] = this.release;
    const series = `${this.epoch ? `${this.epoch}!` : ""}${major}`;
    return [`${series}.${minor}.${patch + 1}`, `${series}.${minor + 1}.0`].map(Version.parse);
  }

  /** Whether `other` is the next release by its number. */
  isFollowedBy(other) {
    const [major, minor = 0, patch = 0] = this.release;
    const later = [...this.successors.map((one) => one.release), [major + 1, 0, 0]];
    const near = [[major, minor, patch], ...(other.post === undefined ? later : [])];
    return near.some((numbers) => other.startsWith(this.epoch, numbers));
  }

  toString() {
    return this.text;
  }
}

class Specifier {
  /** From text such as ">=1.2" or "==1.*"; null if it is none. */
  static parse(text) {
    const [, operator, number, star] =
      /^(===|[=!~<>]=|[<>])\s*(\S+?)(\.\*)?$/.exec(text.trim()) ?? [];
    const version = operator && Version.parse(number);
    if (!version) return null;
    const plain = !version.pre && version.post === undefined && version.dev === undefined;
    const matching = ["==", "!=", "==="].includes(operator);
    if (star && (!matching || !plain || version.local)) return null;
    if ((version.local && !matching) || (operator === "~=" && version.release.length < 2))
      return null;
    return Object.assign(new Specifier(), {
      operator,
      version,
      star,
      text: operator + number + (star ?? ""),
    });
  }

  allows(candidate) {
    const { operator, version, star } = this;
    const order = candidate.compare(version);
    const equal = star
      ? candidate.startsWith(version.epoch, version.release)
      : !order && !version.local;
    switch (operator) {
      case "==":
      case "===":
        return equal;
      case "!=":
        return !equal;
      case "<=":
        return order <= 0;
      case ">=":
        return order >= 0;
      case "~=":
        return order >= 0 && candidate.startsWith(version.epoch, version.release.slice(0, -1));
      case "<": // <2 leaves out the pre-releases of 2
        if (version.pre || version.dev !== undefined) return order < 0;
        return candidate.compare(Version.parse(`${version}.dev0`)) < 0;
      default: // >2 leaves out the post-releases of 2
        if (version.post !== undefined || version.dev !== undefined) return order > 0;
        return candidate.compare(version, 2) > 0;
    }
  }
}

class VersionRange {
  /** From specifiers with commas between them; null if one is none. */
  static parse(text) {
    const specifiers = text
      .split(",")
      .filter((part) => part.trim())
      .map(Specifier.parse);
    return specifiers.includes(null) ? null : new VersionRange(specifiers);
  }

  constructor(specifiers) {
    this.specifiers = [...new Map(specifiers.map((one) => [one.text, one])).values()];
    this.named = this.specifiers.map((one) => Version.parse(one.version.text.split("+")[0]));
  }

  /** The one version that it names with ==, if it does. */
  get exact() {
    const pinned = this.specifiers.filter((one) => one.operator.startsWith("==") && !one.star);
    return new Set(pinned.map((one) => one.version.text)).size === 1 ? pinned[0].version : null;
  }

  allows(version) {
    return this.specifiers.every((one) => one.allows(version));
  }

  /** Versions of the range that stand for all of it, where answers change at `landmarks`. */
  samples(landmarks) {
    return [Version.parse("0"), ...landmarks, ...this.named]
      .flatMap((mark) => [mark, ...mark.successors])
      .filter((mark) => this.allows(mark))
      .sort((a, b) => a.compare(b));
  }

  toString() {
    return this.specifiers.map((one) => one.text).join(",");
  }
}
