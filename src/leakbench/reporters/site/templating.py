"""The template engine, set up so that text stays text."""

import re
from pathlib import Path
from urllib.parse import quote

import jinja2

from leakbench import __version__, units, wording
from leakbench.reporters.site import addresses, changes, phrases

# Colour codes from a tool's error message, and the characters that XML forbids.
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_ENGINE = jinja2.Environment(
    loader=jinja2.PackageLoader("leakbench.reporters.site"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_ENGINE.globals.update(addresses=addresses, phrases=phrases, wording=wording, version=__version__)
_ENGINE.filters.update(
    bytes=units.format_bytes,
    gaps=changes.gaps_of,
    number=units.format_number,
    path=quote,
    sentence=phrases.sentence,
)
_ENGINE.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(template: str, site: Path, address: str, **values: object) -> None:
    """Links go through `root`, and so work from any sub-path and from file://."""
    text = _ENGINE.get_template(template).render(root="../" * address.count("/"), **values)
    (site / address).parent.mkdir(parents=True, exist_ok=True)
    (site / address).write_text(_UNPRINTABLE.sub("", text) + "\n", encoding="utf-8")
