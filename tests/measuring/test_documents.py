"""The code that is read from a file as people save it."""

import json

import pytest

from leakbench.errors import LeakbenchError
from leakbench.measuring.validation import read_source

CODE = "import lib\nlib.work('é')"


def notebook(*cells, **more):
    cells = [{"cell_type": "code", "source": one, **more} for one in cells]
    return json.dumps({"cells": cells}, indent=1, ensure_ascii=False)


TEXTS = {
    "r.py": f"{CODE}\n",
    "r.md": f"```python\n{CODE}\n```\n",
    "r.txt": f"{CODE}\n",
    "r.ipynb": notebook(CODE),
}


def code_of(file, data):
    file.write_bytes(data)
    return {number: line for number, line in enumerate(read_source(file).lines, 1) if line}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_ends_and_a_byte_order_mark_change_nothing(tmp_path, name, end):
    clean = code_of(tmp_path / name, TEXTS[name].encode())
    assert list(clean.values()) == CODE.split("\n")
    for encoding in ["utf-8", "utf-8-sig", *["utf-16", "utf-16-le"] * (name != "r.py")]:
        assert code_of(tmp_path / name, TEXTS[name].replace("\n", end).encode(encoding)) == clean


def test_python_source_may_declare_its_encoding(tmp_path):
    declared = f"# coding: latin-1\n{CODE}".encode("latin-1")
    assert code_of(tmp_path / "r.py", declared)[3] == "lib.work('é')"


@pytest.mark.parametrize(
    ("name", "encoding"), [*((name, "cp1252") for name in TEXTS), ("r.py", "utf-16")]
)
def test_another_encoding_is_named_and_not_guessed(tmp_path, name, encoding):
    with pytest.raises(LeakbenchError, match="save it as UTF-8"):
        code_of(tmp_path / name, TEXTS[name].encode(encoding))


def test_a_notebook_need_not_keep_to_its_schema(tmp_path):
    text = notebook(["a = 1\r\n", "b = 2\r\n"], "", "c = 3", outputs=[{"y": float("nan")}])
    assert code_of(tmp_path / "r.ipynb", text.encode()) == {1: "a = 1", 2: "b = 2", 4: "c = 3"}


def test_a_notebook_with_a_merge_conflict_has_its_line_named(tmp_path):
    text = notebook(CODE).replace("\n", "\n<<<<<<< HEAD\n", 1)
    with pytest.raises(LeakbenchError, match=r"JSON.* line 2"):
        code_of(tmp_path / "r.ipynb", text.encode())


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Run this:\n    import x\nIt leaks.", {2: "import x"}),
        ("<details>\n```python\nf()\n```\n</details>", {3: "f()"}),
        ("1. So\n   - Run\n     ```py\n     f()\n     ```", {4: "f()"}),
        ("```{.Python title='a'}\nf()", {2: "f()"}),
        ("````python\nf('''\n```\n''')\n````", {2: "f('''", 3: "```", 4: "''')"}),
        ("```python\nf('''\n>>> 1\n''')\n```", {2: "f('''", 3: ">>> 1", 4: "''')"}),
    ],
)
def test_markdown_as_people_type_it(tmp_path, text, code):
    assert code_of(tmp_path / "r.md", text.encode()) == code
