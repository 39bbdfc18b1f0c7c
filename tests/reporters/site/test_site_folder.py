"""Replacing a site survives a full disk and a kill."""

import itertools
import json
import os
import resource
import signal
import sys
from functools import partial

import pytest

from leakbench.errors import LeakbenchError
from leakbench.reporters.site import folder

pytestmark = pytest.mark.quick

OLD = {"index.html": "old", "a/page": "old", "gone/deep/page": "old", "x": "old", "y/z": "old"}
NEW = {"index.html": "new", "a/page": "new" * 200, "b/page": "new", "x/z": "new", "y": "new"}
OPERATIONS = ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def read(root):
    files = (path for path in root.rglob("*") if path.is_file() and path.name != folder.MANIFEST)
    return {str(path.relative_to(root)): path.read_text() for path in files}


def released_site(out):
    names = [str(path.relative_to(out)) for path in write(out, OLD).rglob("*")]
    return write(out, {folder.MANIFEST: json.dumps({"entries": names})})


def publish(out, built):
    folder.check_replaceable(out)
    folder.replace(out, built)


def exit_code_of_fork(prepare, out, built):
    if (child := os.fork()) == 0:
        code = 1
        try:
            prepare()
            publish(out, built)
            code = 0
        except LeakbenchError as error:
            code = error.exit_code
        finally:
            os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.mark.parametrize("room", [0, 50, 500])
def test_a_write_that_fails_leaves_the_old_site(tmp_path, room):
    out, built = released_site(tmp_path / "out"), write(tmp_path / "built", NEW)
    inode = out.stat().st_ino

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert exit_code_of_fork(limit, out, built) == 2
    assert read(out) == OLD
    publish(out, built)
    assert (read(out), out.stat().st_ino) == (NEW, inode)


@pytest.mark.slow("a publish for each file operation")
@pytest.mark.parametrize("first", [False, True])
def test_a_kill_before_any_file_operation_leaves_whole_pages(tmp_path, first):
    built = write(tmp_path / "built", NEW)
    for moment in itertools.count():
        out = tmp_path / str(moment) if first else released_site(tmp_path / str(moment))
        operations = itertools.count(-moment)

        def kill(event, _, operations=operations):
            if event in OPERATIONS and next(operations) == 0:
                os.kill(os.getpid(), signal.SIGKILL)

        if (code := exit_code_of_fork(partial(sys.addaudithook, kill), out, built)) == 0:
            break
        assert code == -signal.SIGKILL
        for page in () if first else ("index.html", "a/page"):
            assert read(out)[page] in (OLD[page], NEW[page])
        publish(out, built)
        assert read(out) == NEW
    assert moment > len(NEW)


def test_a_manifest_cut_short_makes_no_file_ours(tmp_path):
    built = write(tmp_path / "built", NEW)
    out = write(tmp_path / "out", {"index.html": "mine", folder.MANIFEST: ""})
    with pytest.raises(LeakbenchError, match=r"holds index\.html"):
        publish(out, built)
    assert read(out) == {"index.html": "mine"}
