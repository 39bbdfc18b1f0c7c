"""Options of the commands that lock a library, or build it from source."""

import datetime
import re

import click

from leakbench.cli import options


def _settings(
    build_conda: tuple[str, ...],
    build_with: tuple[str, ...],
    build_env: tuple[str, ...],
    build_before: str | None,
    build_as_of: datetime.date | None,
    subdir: str | None,
) -> object:
    from leakbench.environments.builds.source.build_settings import from_options

    return from_options(build_conda, build_with, build_env, build_before, build_as_of, subdir)


build = options.gathered(
    "build",
    _settings,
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
    options.day(
        "--build-as-of",
        "Build with the tools of this date, where they fit. Default: the source's own date.",
    ),
    click.option("--subdir", metavar="FOLDER", help="The package's folder in its repository."),
)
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
