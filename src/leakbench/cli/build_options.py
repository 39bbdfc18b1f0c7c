"""Options of the commands that lock a library, or build it from source."""

import datetime
import functools
import re
from collections.abc import Callable
from typing import Any

import click

_OPTIONS = [
    click.option(
        "--build-conda",
        multiple=True,
        metavar="SPEC",
        help="Build with this native library or compiler from conda-forge, such as hdf5=1.12.",
    ),
    click.option(
        "--build-with",
        multiple=True,
        metavar="REQ",
        help="Add or replace a build requirement, such as cython==3.0.2.",
    ),
    click.option(
        "--build-env", multiple=True, metavar="NAME=VALUE", help="Set a variable for the build."
    ),
    click.option(
        "--build-before", metavar="COMMAND", help="Run this in the sources before the build."
    ),
    click.option(
        "--build-as-of",
        type=click.DateTime(["%Y-%m-%d"]),
        metavar="YYYY-MM-DD",
        help="Build with the tools of this date, where they fit. Default: the source's own date.",
    ),
    click.option("--subdir", metavar="FOLDER", help="The package's folder in its repository."),
]


def build(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and passes them as one argument: `build`, a Build."""

    @functools.wraps(command)
    def gathered(
        build_conda: tuple[str, ...],
        build_with: tuple[str, ...],
        build_env: tuple[str, ...],
        build_before: str | None,
        build_as_of: datetime.datetime | None,
        subdir: str | None,
        **others: Any,
    ) -> Any:
        from leakbench.environments.builds.source.build_settings import from_options

        day = build_as_of.date() if build_as_of else None
        settings = from_options(build_conda, build_with, build_env, build_before, day, subdir)
        return command(build=settings, **others)

    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), gathered)


without = click.option(
    "--without",
    multiple=True,
    metavar="NAME",
    callback=lambda ctx, parameter, names: tuple(map(_package_name, names)),
    help="Leave this dependency out, such as nvidia-nccl-cu12; repeatable.",
)


def _package_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", text):
        raise click.BadParameter(f"'{text}' is not a package's name.")
    return text
