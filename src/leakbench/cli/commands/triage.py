import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from leakbench.cli import build_options, options, workload_options
from leakbench.errors import EXIT_NO_ANSWER

if TYPE_CHECKING:
    from leakbench.catalog.lock import Build

_EXAMPLES = """\b
Examples:
  leakbench triage report.py --package h5py==3.4.0
  leakbench triage issue.md --package python-dateutil --repo ../dateutil --name zone-cache

\b
Exit codes: 0 a case was written, 2 bad input, 3 the leak was not confirmed.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--package", required=True, metavar="NAME[==VERSION]", help="The library, as it was reported."
)
@click.option("--name", metavar="CASE", help="Default: the package's name and the file's.")
@click.option("--report", default="", metavar="URL", help="The bug report.")
@click.option("--repo", metavar="PATH_OR_URL", help="Go on to this git repository's commits.")
@workload_options.given(
    click.option("--python", metavar="X.Y", help="Default: one of the reported release's time.")
)
@build_options.without
@build_options.build
@options.as_json
def command(
    file: Path,
    package: str,
    name: str | None,
    report: str,
    repo: str | None,
    given: workload_options.Given,
    without: tuple[str, ...],
    build: "Build",
    as_json: bool,
) -> int:
    """From a report's script to a case in ./cases, and a comment for the issue.

    It confirms the leak, finds the releases where it starts and stops, and explains it. After an
    interruption, the same command goes on. FILE is code, and runs with your rights.
    """
    from packaging.utils import canonicalize_name

    from leakbench.measuring.workload import Limits
    from leakbench.reporters import case_files, json_output
    from leakbench.reporters.diagnosis import explanation_of
    from leakbench.reporters.markdown.triage import not_established, triage_comment
    from leakbench.reporters.terminal import console
    from leakbench.tasks.triage.request import Request
    from leakbench.tasks.triage.triage import triage

    if not (named := re.fullmatch(r"\s*([\w.-]+)(\[[\w,. -]+\])?\s*(?:==\s*(\S+))?\s*", package)):
        raise click.UsageError(f"write --package as NAME or NAME==VERSION, not '{package}'.")
    if given.python and not re.fullmatch(r"3\.\d+(\.\d+)?", given.python):
        raise click.UsageError("--python takes a version, such as 3.12: a case brings its own.")
    library = canonicalize_name(named[1])
    request = Request(
        workload=given.workload(file, pinned=True),
        package=library,
        version=named[3],
        name=name or f"{library}-{re.sub(r'[^a-z0-9]+', '-', file.stem.lower())}".strip("-"),
        report=report,
        repo=repo,
        python=given.python,
        requirements=[*given.requirements, *[named[1] + (named[2] or "")] * bool(named[2])],
        without=without,
        as_of=given.as_of,
        build=build,
        limits=Limits(given.budget, given.max_memory),
    )
    with console.Activity().shown() as progress:
        found = triage(request, progress, explanation_of)
    comment = triage_comment(found, options.command_line())
    if as_json:
        console.print_json(json_output.triage(found, comment, not_established(found)))
    else:
        console.print_text(comment)
    if found.copied:
        lines = (case_files.copied if found.account else case_files.left_out)(found.copied)
        console.err.print("\n".join(["", *lines]), soft_wrap=True)
    if found.account:
        console.err.print(f"The case is in cases/{request.name}, and its results in results/.")
    return 0 if found.account else EXIT_NO_ANSWER
