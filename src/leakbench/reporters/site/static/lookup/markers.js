// A requirement's marker, such as: python_version < "3.12" and sys_platform == "linux".
"use strict";

const markers = (() => {
  const VERSIONS = ["python_version", "python_full_version", "implementation_version"];
  const WORDS = ["sys_platform", "platform_system", "os_name", "platform_machine"];
  const SYSTEMS = [
    ["linux", "Linux", "posix", "x86_64"],
    ["linux", "Linux", "posix", "aarch64"],
    ["darwin", "Darwin", "posix", "x86_64"],
    ["darwin", "Darwin", "posix", "arm64"],
    ["win32", "Windows", "nt", "AMD64"],
  ].map((values) => ({
    ...Object.fromEntries(WORDS.map((name, i) => [name, values[i]])),
    implementation_name: "cpython",
    platform_python_implementation: "CPython",
  }));
  // A page cannot know these, so a marker that names one may always hold.
  const OPEN = ["extra", "extras", "dependency_groups", "platform_release", "platform_version"];
  const NAMES = new Set([...VERSIONS, ...Object.keys(SYSTEMS[0]), ...OPEN]);
  const TOKEN = /"[^"]*"|'[^']*'|===|[=!~<>]=|[<>()]|not\s+in\b|[\w.]+|\S/g;

  function compare(left, operator, right, asVersions) {
    const specifier = asVersions && Specifier.parse(operator + right);
    if (specifier) return Boolean(Version.parse(left)) && specifier.allows(Version.parse(left));
    if (operator.endsWith("in")) return right.includes(left) === (operator === "in");
    return operator.endsWith("=") && (left === right) === (operator !== "!=");
  }

  /** A function of an environment. Throws a SyntaxError for what is no marker. */
  function compile(text) {
    const tokens = text.match(TOKEN) ?? [];
    const take = (pattern) => {
      if (!pattern.test(tokens[0] ?? "")) throw new SyntaxError(text);
      return tokens.shift();
    };
    const operand = () => {
      if (/^["']./.test(tokens[0])) return { literal: tokens.shift().slice(1, -1) };
      const name = take(/\w/)
        .replace(".", "_")
        .replace(/^python_impl/, "platform_python_impl");
      if (!NAMES.has(name)) throw new SyntaxError(text);
      return { name };
    };
    const comparison = () => {
      if (tokens[0] === "(") return [take(/\(/), either(), take(/\)/)][1];
      const [left, operator, right] = [
        operand(),
        take(/^([=!~<>]=+|[<>]|(not\s+)?in)$/),
        operand(),
      ];
      const name = left.name ?? right.name;
      return (env) => {
        const [a, b] = [left, right].map((side) => side.literal ?? env[side.name]);
        return OPEN.includes(name) || compare(a, operator, b ?? "", VERSIONS.includes(name));
      };
    };
    const joined = (word, part, combine) => () => {
      const parts = [part()];
      while (tokens[0] === word && tokens.shift()) parts.push(part());
      return (env) => parts[combine]((one) => one(env));
    };
    const either = joined("or", joined("and", comparison, "every"), "some");
    const holds = either();
    if (tokens.length) throw new SyntaxError(text);
    return holds;
  }

  /** A function that tells whether some system installs it on a Python X.Y; null if no marker. */
  function parse(text) {
    let holds;
    try {
      holds = compile(text);
    } catch {
      return null;
    }
    if (/\b(extras?|dependency_groups)\b/.test(text)) return () => true;
    return (python) =>
      [`${python}.0`, `${python}.99`].some((full) => {
        const own = Object.fromEntries(VERSIONS.map((name, i) => [name, i ? full : `${python}`]));
        return SYSTEMS.some((system) => holds({ ...system, ...own }));
      });
  }

  return { parse };
})();
