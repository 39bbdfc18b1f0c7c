"""What to ask the resolver for one release, and what to ask next if that fails. Pure."""

import datetime
import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from leakbench.catalog import conda_names
from leakbench.catalog.lock import Request
from leakbench.errors import BuildError, LeakbenchError

_OLDEST_MINOR = 8  # that the probe runs on
_PYTHONS_TRIED = 3
_PYTHON_SPEC = re.compile(r"python\s*=+\s*(3\.\d+)")


def python_minors() -> range:
    """Python 3.N comes out in October of the year 2011 + N."""
    today = datetime.date.today()
    return range(_OLDEST_MINOR, today.year - 2011 + (today.month > 10))


def plan(
    package: str,
    version: str,
    pythons: Mapping[str, datetime.date | None],
    base: Request,
    *,
    requirements: Sequence[str] = (),
    python: str | None = None,
    as_of: datetime.date | None = None,
    hold: bool = False,
) -> list[Request]:
    """Requests, best first. What gives way is the date, then `base`'s versions, then Python.

    `pythons` says since when the release has a wheel for each. With `hold`, no date is earlier
    than `base`'s, so that the versions locked then can be found. If a conda requirement is the
    package itself, as pytorch-cpu is torch, it gets the version and no wheel does.
    """
    name = canonicalize_name(package)
    conda = conda_names.wanted(base.conda, requirements)
    provider = name != "python" and conda_names.provider(conda, name)
    if provider:
        conda = conda_names.merged([*conda, f"{provider}=={version}"])
    asked = [parsed(text) for text in conda_names.split(requirements)[1]]
    replaced = {canonicalize_name(item.name) for item in asked}
    inherited = [r for r in map(parsed, base.pypi) if canonicalize_name(r.name) not in replaced]
    own = parsed(package)
    own.specifier = SpecifierSet(f"=={version}")
    for item in (*inherited, *asked):
        if canonicalize_name(item.name) == name:
            own.extras |= item.extras
    inherited, asked = (
        [item for item in group if canonicalize_name(item.name) != name]
        for group in (inherited, asked)
    )
    overrides = [
        text
        for text in base.overrides
        if canonicalize_name(parsed(text).name) not in {name, *replaced}
    ]
    without = [text for text in base.without if canonicalize_name(text) not in replaced]
    requests = []
    for chosen in _python_choices(f"{package} {version}", pythons, base, python, hold):
        since = pythons[".".join(chosen.split(".")[:2])]
        dates = [as_of] if as_of else _dates(since, chosen, base.as_of, hold)
        if asked and since and not as_of:
            dates.append(datetime.date.today())  # what was asked for may be newer than the release
        for others in (inherited, [_loosened(item) for item in inherited]):
            for date in dates:
                request = replace(
                    base,
                    conda=_with_python(conda, chosen, binding=bool(python)),
                    pypi=[str(item) for item in (*[own] * (not provider), *others, *asked)],
                    overrides=overrides,
                    without=without,
                    as_of=date,
                )
                if request not in requests:
                    requests.append(request)
    return requests


def describe(request: Request) -> str:
    return f"on Python {python_of(request)}" + (f" as of {request.as_of}" if request.as_of else "")


def python_of(request: Request) -> str | None:
    return next((found[1] for spec in request.conda if (found := _PYTHON_SPEC.match(spec))), None)


def same_version(one: str, other: str) -> bool:
    try:
        return Version(one) == Version(other)
    except InvalidVersion:
        return one == other


def exact_pin(requirement: str) -> tuple[str, str] | None:
    """The canonical name and the version, if it is NAME==VERSION."""
    if (
        requirement.endswith(".whl") or conda_names.split([requirement])[0]
    ):  # --with takes those too
        return None
    asked = parsed(requirement)
    exact = [one.version for one in asked.specifier if one.operator in ("==", "===")]
    return (canonicalize_name(asked.name), exact[0]) if exact and "*" not in exact[0] else None


def python_of_the_day(day: datetime.date) -> str:
    """The newest Python that most packages had wheels for."""
    pythons = [f"3.{minor}" for minor in python_minors()]
    return next((one for one in reversed(pythons) if _settled(one) <= day), pythons[0])


def days_to_try(since: datetime.date, python: str) -> list[datetime.date]:
    """For a release that has had a wheel for `python` since that day."""
    return list(filter(None, _dates(since, python, None, hold=False)))


def parsed(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise LeakbenchError(f"'{text}' is not a requirement; write it like numpy==2.2.6") from None


def _loosened(requirement: Requirement) -> Requirement:
    loose = Requirement(str(requirement))
    loose.specifier = SpecifierSet()
    return loose


def _with_python(specs: Sequence[str], python: str, binding: bool) -> list[str]:
    if not binding and python_of(Request(conda=list(specs))) == python:
        return list(specs)
    return [f"python={python}", *(spec for spec in specs if not _PYTHON_SPEC.match(spec))]


def _minor(python: str) -> int:
    return int(python.split(".")[1])


def _settled(python: str) -> datetime.date:
    """When most packages had wheels for it: half a year after it came out."""
    return datetime.date(2012 + _minor(python), 4, 1)


def _python_choices(
    what: str,
    pythons: Mapping[str, datetime.date | None],
    base: Request,
    python: str | None,
    hold: bool,
) -> list[str]:
    if python and not re.fullmatch(r"3\.\d+(\.\d+)?", python):
        raise LeakbenchError(f"'{python}' is not a Python version; write it like 3.12")
    if not pythons:
        raise BuildError(
            f"{what} has no wheel for Python 3.{_OLDEST_MINOR} or later on x86-64 Linux."
            " `leakbench pin --from-source` builds a source archive."
        )
    if python:
        if f"3.{_minor(python)}" not in pythons:
            raise BuildError(
                f"{what} has no wheel for Python {python}, only for {', '.join(pythons)}."
                " `leakbench pin --from-source` builds a source archive."
            )
        return [python]
    date = min(filter(None, pythons.values()), default=datetime.date.today())
    neighbours = python_of(base)
    # A pure wheel claims to fit every later Python, also those that its code predates by years.
    if neighbours and not hold and _settled(neighbours).year > date.year + 1:
        neighbours = None

    def rank(choice: str) -> tuple[bool, bool, int]:
        early = _settled(choice) > date
        return choice != neighbours, early, _minor(choice) if early else -_minor(choice)

    return sorted(pythons, key=rank)[:_PYTHONS_TRIED]


def _dates(
    since: datetime.date | None, python: str, neighbours: datetime.date | None, hold: bool
) -> list[datetime.date | None]:
    if since is None:
        return [None]  # an index without dates would have every file excluded
    first = max(since, neighbours or since) if hold else since
    # A release older than its Python has dependencies that got their wheels later.
    later = min(max(since + datetime.timedelta(days=180), _settled(python)), datetime.date.today())
    return [*sorted({date for date in (first, neighbours or first, later) if date >= first})]
