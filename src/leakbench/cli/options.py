"""Options that several commands share."""

import functools
import inspect
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from leakbench.masking import mask_arguments, without_folders

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

results = click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The results folder, alone. Default: ./results, then the bundled results.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")
_markdown = click.option("--markdown", is_flag=True, help="Print a comment for an issue instead.")


def gathered(name: str, make: Callable[..., object], *options: Decorator) -> Decorator:
    """Adds `options` to a command, which gets them as one argument: what `make` makes of them."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def with_one(**values: Any) -> Any:
            own = {key: values.pop(key) for key in inspect.signature(make).parameters}
            return command(**values, **{name: make(**own)})

        inner: Callable[..., Any] = with_one
        return functools.reduce(lambda so_far, option: option(so_far), reversed(options), inner)

    return decorate


def day(flag: str, help: str) -> Decorator:
    """An option whose value is a date."""
    return click.option(
        flag,
        type=click.DateTime(["%Y-%m-%d"]),
        callback=lambda ctx, parameter, value: value and value.date(),
        metavar="YYYY-MM-DD",
        help=help,
    )


def _form(as_json: bool, markdown: bool) -> str:
    if as_json and markdown:
        raise click.UsageError("give either --json or --markdown.")
    return "json" if as_json else "markdown" if markdown else "terminal"


form = gathered("form", _form, as_json, _markdown)


def names_a_file(target: str) -> bool:
    """For an argument that is either a workload file or a case."""
    return Path(target).is_file() or target.endswith((".py", ".ipynb", ".md")) or "/" in target


def command_line() -> str:
    """This command, for someone else to repeat: without secrets or this machine's folders."""
    words = mask_arguments([word for word in sys.argv[1:] if word not in ("--markdown", "--json")])
    # A whole word that is a path may have spaces in it.
    short = (without_folders(re.sub(r"(^|=)[/~].*/(?=.)", r"\1", word)) for word in words)
    return shlex.join(["leakbench", *short])
