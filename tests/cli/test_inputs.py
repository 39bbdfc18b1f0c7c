"""Bytes become the same text however an editor or a shell saved them."""

import pytest

from leakbench.catalog.tomlfile import read_text
from leakbench.errors import LeakbenchError
from leakbench.inputs import decode, parse_toml

TEXT = "# café\nnumpy==2.4.0\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_is_read_alike(encoding, mark, ending):
    assert decode((mark + TEXT.replace("\n", ending)).encode(encoding)) == TEXT


def test_latin_1_spoils_only_its_own_letters_or_is_refused_by_name(tmp_path):
    (file := tmp_path / "case.toml").write_text(TEXT, "latin-1")
    assert decode(file.read_bytes(), errors="replace") == TEXT.replace("é", "\ufffd")
    with pytest.raises(LeakbenchError, match=r"case\.toml: is not UTF-8 text"):
        read_text(file)


def test_toml_is_read_as_pip_and_uv_read_it():
    assert parse_toml('table = {\n  version = "1.1",\n}') == {"table": {"version": "1.1"}}
