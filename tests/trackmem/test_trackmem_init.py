"""`leakbench init` beside a project's own asv.conf.json."""

import json
from pathlib import Path

import asv
import json5
import pytest

from leakbench.errors import LeakbenchError
from leakbench.tasks.trackmem.config import PLUGIN, add_plugin, their_config

pytestmark = pytest.mark.quick

OURS = f'"{PLUGIN}"'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{}", '{"plugins": [@]}'),
        ('{"repo": "."}', '{"plugins": [@], "repo": "."}'),
        ('{\r\n\t"a": "é"\r\n}', '{\r\n\t"plugins": [@],\r\n\t"a": "é"\r\n}'),
        ("// {\n{ // a\n  // b\n  a: 1,\n}", '// {\n{ // a\n  "plugins": [@],\n  // b\n  a: 1,\n}'),
        ('{/* "plugins": [\n*/\n a: 1}', '{\n "plugins": [@],/* "plugins": [\n*/\n a: 1}'),
        ('\ufeff{"a": "//", "plugins": []}', '\ufeff{"a": "//", "plugins": [@]}'),
        ("{plugins /* [ */ : ['.mine',],}", "{plugins /* [ */ : [@, '.mine',],}"),
        ('{"plugins": [\n  ".mine" // x\n]}', '{"plugins": [\n  @,\n  ".mine" // x\n]}'),
        ('{"plugins": [\n  // ".mine"\n]}', '{"plugins": [@\n  // ".mine"\n]}'),
        ('{"m": {"plugins": []}}', '{"plugins": [@], "m": {"plugins": []}}'),
        ('{"a": "plugins", "b": []}', '{"plugins": [@], "a": "plugins", "b": []}'),
        ('{"plugins": [], "plugins": []}', '{"plugins": [], "plugins": [@]}'),
        ("{\n // @\n a: 1}", '{\n "plugins": [@],\n // @\n a: 1}'),
    ],
)
def test_only_the_plugin_is_added(tmp_path, before, after):
    config = tmp_path / "asv.conf.json"
    config.write_bytes(before.replace("@", OURS).encode())
    assert [add_plugin(config), add_plugin(config)] == [True, False]
    assert config.read_bytes().decode() == after.replace("@", OURS)


def test_asvs_own_template_gains_one_line(project):
    template = (Path(asv.__file__).parent / "template/asv.conf.json").read_text()
    folder = project.folder / "theirs"
    folder.mkdir()
    (config := folder / "asv.conf.jsonc").write_text(template)
    assert f"Added {OURS}" in project.leakbench("init", "theirs").stdout
    assert "nothing was changed" in project.leakbench("init", "theirs").stdout
    assert config.read_text().replace(f'    "plugins": [{OURS}],\n', "") == template
    assert json5.loads(config.read_text())["plugins"] == [PLUGIN]
    assert list(folder.iterdir()) == [config]


def test_a_link_and_its_rights_stay(tmp_path):
    (real := tmp_path / "real.json").write_text('{"repo": "."}')
    real.chmod(0o640)
    (config := tmp_path / "asv.conf.json").symlink_to(real)
    add_plugin(config)
    assert config.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert json.loads(real.read_text())["plugins"] == [PLUGIN]


@pytest.mark.parametrize(
    ("content", "mode", "words"),
    [
        (b'{"repo": ', 0o644, "cannot read"),
        (b"", 0o644, "cannot read"),
        (b"[]", 0o644, "cannot read"),
        (b'{"a": "\xe9"}', 0o644, "cannot read"),
        (b'{"plugins": ".mine"}', 0o644, "not a list"),
        (b'{"plug\\u0069ns": []}', 0o644, "cannot be edited safely"),
        (b"{}", 0o444, "read-only"),
    ],
)
def test_what_is_in_doubt_is_left_alone(tmp_path, content, mode, words):
    (config := tmp_path / "asv.conf.json").write_bytes(content)
    config.chmod(mode)
    with pytest.raises(LeakbenchError, match=words):
        add_plugin(config)
    assert config.read_bytes() == content


def test_which_suite_is_meant(project):
    assert their_config(project.folder) is None
    top = project.folder / "theirs"
    for name in (".git", "asv_bench"):
        (top / name).mkdir(parents=True)
    (top / "asv_bench/asv.conf.json").write_text("{}")
    with pytest.raises(LeakbenchError, match=r"is in .*asv_bench"):
        their_config(top)
    (top / "asv_bench/asv.conf.jsonc").write_text("{}")
    with pytest.raises(LeakbenchError, match="both"):
        their_config(top / "asv_bench")
