"""What the index client makes of pages, files and failures."""

import datetime
from itertools import repeat

import pytest
from package_index import PackageIndex

from leakbench.environments.indexes.configured import Index
from leakbench.environments.indexes.simple_api import File, download, list_files, size_at
from leakbench.errors import Unanswered


@pytest.mark.parametrize("as_html", [False, True])
def test_json_and_html_say_the_same(as_html):
    server = PackageIndex(as_html=as_html)
    server.publish("toy", "1.0", "2024-01-02", python=">=3.9")
    server.publish("toy", "2.0", None)
    server.pages["toy"][1]["yanked"] = True
    index = Index(server.url)
    first, second = list_files(index, "toy")
    assert (first.requires_python, first.upload_time.date()) == (">=3.9", datetime.date(2024, 1, 2))
    assert (first.yanked, second.yanked, second.upload_time) == (False, True, None)
    assert first.hashes == server.pages["toy"][0]["hashes"]
    assert download(index, first) == server.files[first.filename]
    assert size_at(index, first.url) == len(server.files[first.filename])
    assert size_at(index, f"{server.url}missing.whl") is list_files(index, "missing") is None
    server.close()


def test_an_archive_comes_whole_and_still_packed(index, monkeypatch):
    monkeypatch.delenv("UV_HTTP_RETRIES")
    index.publish_source("plain", "1.0", "2021-01-01")
    index.file_headers = {"Content-Encoding": "gzip"}
    (file,) = list_files(Index(index.url), "plain")
    index.faults[file.filename] = iter(["cut", 503, "cut"])
    assert download(Index(index.url), file) == index.files[file.filename]


def test_failures_of_all_kinds_share_one_count_of_tries(index, waits, monkeypatch):
    monkeypatch.delenv("UV_HTTP_RETRIES")
    index.faults["top"] = iter([500, "cut", 500, *repeat("cut", 9)])
    with pytest.raises(Unanswered, match="cut short"):
        list_files(Index(index.url), "top")
    assert (len(index.asked), waits) == (6, [0.5, 1, 2, 4])


def test_a_server_that_is_down_is_named_with_the_cause(index):
    index.close()
    with pytest.raises(Unanswered, match=rf"at {index.url}: \[Errno \d+\] Connection refused$"):
        list_files(Index(index.url), "top")


def test_only_a_folder_may_point_to_a_local_file(index, tmp_path):
    (page := tmp_path / "my index/toy").mkdir(parents=True)
    (page / "toy-1+cpu.zip").write_bytes(b"data")
    (page / "index.html").write_text('<a href="toy-1%2Bcpu.zip">toy-1...</a>')
    folder = Index(str(page.parent))
    (file,) = list_files(folder, "toy")
    assert (file.filename, download(folder, file)) == ("toy-1+cpu.zip", b"data")
    assert (size_at(folder, file.url), list_files(folder, "missing")) == (4, None)
    assert size_at(Index(index.url), file.url) is None
    with pytest.raises(Unanswered, match="cannot download toy"):
        download(Index(index.url), File("toy", url=file.url))
