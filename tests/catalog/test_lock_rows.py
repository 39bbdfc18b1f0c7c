"""The quick way to read a lock gives what the TOML parser gives, or leaves the text to it."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, TOY

from leakbench.catalog.lock import read_lock
from leakbench.catalog.lock_rows import take_rows
from leakbench.errors import LeakbenchError

TEXT = (TOY / "locks/2.7.0.toml").read_text()
PIECES = [
    *"\"'\\,[]{}=# \n.a1",
    '"""',
    ", ",
    " = ",
    ', version = "1"',
    "[request]\n",
    "pypi = []\n",
]


def parsed(text, lists=None):
    try:
        return tomllib.loads(text) | (lists or {})
    except tomllib.TOMLDecodeError as error:
        return str(error)  # which names the line


def test_the_rows_of_a_committed_lock_are_taken():
    for path in ROOT.glob("cases/*/locks/*.toml"):
        rest, lists = take_rows(text := path.read_text())
        assert parsed(rest, lists) == tomllib.loads(text), path
        assert lists["conda"] and "subdir" not in rest.partition("[request]")[0], path


@given(st.data())
def test_an_edited_lock_reads_as_the_parser_reads_it(data):
    text = TEXT
    for _ in range(data.draw(st.integers(1, 3))):
        edges = [at for at, letter in enumerate(text) if not letter.isalnum()]
        at = data.draw(st.sampled_from(edges)) + data.draw(st.integers(0, 1))
        text = (
            text[:at]
            + data.draw(st.sampled_from(PIECES))
            + text[at + data.draw(st.integers(0, 1)) :]
        )
    quick, whole = parsed(*take_rows(text)), parsed(text)
    assert quick == whole or (isinstance(quick, str) and isinstance(whole, str))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("as_of = ", "as_of = ?", "as_of = \\?"),
        ("[request]", "conda = []\n[request]", "not valid TOML"),
        ('sha256 = "', 'sha256 = "0', r"conda\[0\]\.sha256"),
    ],
)
def test_a_fault_is_named_at_its_place(tmp_path, old, new, words):
    (path := tmp_path / "lock.toml").write_text(TEXT.replace(old, new, 1))
    with pytest.raises(LeakbenchError, match=words):
        read_lock(path)
