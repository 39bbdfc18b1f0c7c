"""The comment that `triage` prints."""

from leakbench import wording
from leakbench.reporters import bisections, stepping
from leakbench.reporters.markdown import parts
from leakbench.results.culprits import culprits
from leakbench.tasks.triage.request import Triage, TriedRelease
from leakbench.text import sentence

_LONGEST_CELL = 160


def triage_comment(triage: Triage, command: str) -> str:
    reported = triage.looks[-1]
    listed = parts.bullets(not_established(triage))
    doubts = listed and f"**Not established**\n\n{listed}"
    return parts.joined(
        *(_with_a_case(triage) if triage.account else _without_a_case(triage)),
        doubts,
        parts.how_stepped(reported.run.script),
        parts.to_repeat(command),
    )


def not_established(triage: Triage) -> list[str]:
    return triage.doubts + [text for one in triage.bisections for text in bisections.doubts(one)]


def _with_a_case(triage: Triage) -> list[str]:
    assert triage.account
    account, reported = triage.account, triage.looks[-1]
    case, problem = account.case, account.case.spec.problem
    threshold = wording.metric_text(case, problem.metric, problem.threshold)
    rows = [(one.label, _cell(one.text)) for one in triage.measured]
    explanation = triage.explanation
    commits = [sentence(wording.culprit(one)) + "." for one in culprits(account) if one.measured]
    return [
        f"**{parts.plain(triage.package)}: {parts.plain(wording.summary(account.reported))}.**",
        _at(reported),
        f"**Cause.** {parts.prose(explanation.summary)}" if explanation else "",
        f"**Commit.** {parts.plain(' '.join(commits))}" if commits else "",
        parts.table([parts.plain(triage.package), "result"], rows),
        f"Each release ran {case.spec.steps:,} steps, and reproduces it from {threshold} on."
        " Those that are not listed were not run.",
    ]


def _without_a_case(triage: Triage) -> list[str]:
    answers = {look.outcome.grows for look in triage.looks}
    where = f"{triage.package} {wording.listed([look.release.version for look in triage.looks])}"
    if True in answers:
        return [f"**It keeps growing.** {_at(triage.looks[-1])}"]
    heading = f"No lasting growth with {where}" if answers == {False} else f"No answer for {where}"
    rows = [(look.release.version, _cell(stepping.result(look.outcome))) for look in triage.looks]
    failures = [look.run.reason for look in triage.looks if look.run.reason]
    return [
        f"**{parts.plain(heading)}.** No case was written, and other releases were not run.",
        parts.table([parts.plain(triage.package), "result"], rows),
        parts.block(failures[0]) if failures else "",
        "The leak may need another release, Python or dependency: name them with"
        " `--package NAME==VERSION`, `--python` and `--with`.",
    ]


def _at(look: TriedRelease) -> str:
    python = look.lock.versions().get("python") if look.lock else None
    notes = " ".join(wording.notes(look.outcome))
    verdict = stepping.verdict(look.outcome)
    return parts.plain(f"At {look.release.version}, on Python {python}: {verdict}. {notes}")


def _cell(text: str) -> str:
    line = text.partition("\n")[0]
    return parts.plain(line if len(line) <= _LONGEST_CELL else f"{line[:_LONGEST_CELL]}...")
