"""Mirrors behind a password, a proxy or a private certificate, all on loopback."""

import hashlib
import io
import json
import os
import ssl
import subprocess
import tarfile
from urllib.parse import quote

import pytest
from package_index import PackageIndex

from leakbench.environments.builds.interpreter import Interpreter
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import conda
from leakbench.environments.indexes.configured import Index, default_index
from leakbench.environments.indexes.releases import list_releases
from leakbench.errors import BuildError, NoAnswer
from leakbench.progress import SILENT

PASSWORD = "hush@hush/hush"
VARIABLES = {"UV_INDEX_MY_MIRROR_USERNAME": "me", "UV_INDEX_MY_MIRROR_PASSWORD": PASSWORD}
NETRC = f"# mine\nmachine 127.0.0.1 login me password {PASSWORD}\n"


@pytest.fixture
def configure(monkeypatch, tmp_path):
    """Sets variables; one that names a file is given that file's text."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or "INDEX" in name:
            monkeypatch.delenv(name)

    def apply(settings, url=""):
        for name, value in settings.items():
            with_login = url.replace("//", f"//me:{quote(PASSWORD, safe='')}@")
            value = value.format(url=url, with_login=with_login)
            if name in ("NETRC", "UV_CONFIG_FILE", "PIP_CONFIG_FILE"):
                (tmp_path / name).write_text(value)
                value = str(tmp_path / name)
            monkeypatch.setenv(name, value)

    apply({"NETRC": "", "UV_CONFIG_FILE": "", "PIP_CONFIG_FILE": ""})
    return apply


@pytest.fixture
def serve():
    started = []

    def start(**options):
        started.append(index := PackageIndex(**options))
        index.publish("toy", "1.0", "2024-01-01")
        return index

    yield start
    for index in started:
        index.close()


def versions():
    return [release.version for release in list_releases("toy")]


def install(tmp_path):
    with Interpreter(None, ["toy"]).executable(Cache(tmp_path)) as python:
        return [path.name for path in python.parents[1].glob("lib/*/site-packages/toy.py")]


NAMED = '[[index]]\nname = "my-mirror"\nurl = "{url}"\n'


@pytest.mark.slow("an install for each setting")
@pytest.mark.parametrize(
    "settings",
    [
        {"UV_DEFAULT_INDEX": "my-mirror={url}", **VARIABLES},
        {"UV_INDEX": "my.mirror={url}", "UV_DEFAULT_INDEX": "{url}", **VARIABLES},
        {"UV_CONFIG_FILE": NAMED + "default = true", **VARIABLES},
        {"UV_CONFIG_FILE": NAMED, "PIP_INDEX_URL": "{url}", **VARIABLES},
        {"UV_INDEX_URL": "{with_login}"},
        {"PIP_CONFIG_FILE": "[global]\nindex-url = {with_login}"},
        {"PIP_INDEX_URL": "{url}", "NETRC": NETRC},
    ],
)
def test_listing_and_installing_give_the_password(configure, serve, tmp_path, settings):
    configure(settings, serve(login=f"me:{PASSWORD}").url)
    assert versions() == ["1.0"]
    assert install(tmp_path) == ["toy.py"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("PIP_CONFIG_FILE", "[global]\nindex-url = {}"), ("UV_CONFIG_FILE", "index-url = '{}'")],
)
def test_a_mirror_is_found_however_its_file_was_saved(configure, tmp_path, name, text, encoding):
    text = text.format("http://mirror.invalid/simple") + "\n# café\n"
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert default_index() == Index("http://mirror.invalid/simple")


@pytest.mark.slow("starts uv and rattler for each password")
@pytest.mark.parametrize("password", ["hush", "hush@hush", "hush/hush", "hush#hush", "[hush"])
def test_a_refused_password_is_in_no_message(configure, serve, tmp_path, password):
    url = serve(login="me:other").url.replace("//", f"//me:{password}@")
    configure({"UV_DEFAULT_INDEX": url, "LEAKBENCH_CONDA_CHANNEL": url})
    for attempt in (
        versions,
        lambda: install(tmp_path),
        lambda: conda.solve(["toy"], [], Cache(tmp_path), SILENT),
    ):
        with pytest.raises(NoAnswer) as caught:
            attempt()
        assert "hush" not in str(caught.value)


def test_a_redirect_takes_the_password_to_no_other_server(configure, serve):
    home, other = serve(login=f"me:{PASSWORD}"), serve()
    home.redirects = {"toy": f"{home.url}moved/", "moved": f"{other.url}toy/"}
    configure({"UV_DEFAULT_INDEX": "{with_login}"}, home.url)
    assert versions() == ["1.0"]
    assert other.logins_seen == [""]


def test_a_page_without_releases_is_no_answer(configure, serve):
    index = serve(as_html=True)
    index.pages["toy"] = []
    configure({"UV_DEFAULT_INDEX": index.url})
    with pytest.raises(NoAnswer, match="lists no release"):
        versions()


@pytest.mark.parametrize("variable", ["http_proxy", "ALL_PROXY"])
def test_listing_goes_through_a_proxy(configure, serve, variable):
    index, proxy = serve(), serve()
    proxy.publish("toy", "2.0", "2024-01-01")
    configure({"UV_DEFAULT_INDEX": index.url, variable: proxy.url.removesuffix("/simple/")})
    assert versions() == ["1.0", "2.0"]
    configure({"no_proxy": "127.0.0.1"})
    assert versions() == ["1.0"]


def test_after_a_redirect_the_proxy_is_chosen_anew(configure, serve):
    proxy, direct = serve(), serve()
    proxy.redirects = {"toy": f"{direct.url}toy/"}
    address = proxy.url.removesuffix("/simple/").replace("//", "//me:hush@")
    configure({"UV_DEFAULT_INDEX": "http://mirror.invalid/simple"})
    configure({"http_proxy": address, "no_proxy": "127.0.0.1"})
    assert versions() == ["1.0"]
    assert (proxy.proxy_logins_seen, direct.proxy_logins_seen) == (["Basic bWU6aHVzaA=="], [None])


def test_only_pytorchs_index_may_refuse_a_package_that_the_next_one_has(configure, serve):
    proxy = serve()
    configure({"UV_DEFAULT_INDEX": serve().url, "no_proxy": "127.0.0.1"})
    configure({"http_proxy": proxy.url.removesuffix("/simple/")})
    proxy.faults["toy"] = iter([403, 403])
    configure({"UV_INDEX": "http://pytorch.invalid/simple"})
    assert versions() == ["1.0"]
    configure({"UV_INDEX": "http://private.invalid/simple"})
    with pytest.raises(NoAnswer, match="403"):
        versions()


def test_listing_trusts_the_certificates_it_is_given(configure, serve, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=toy -addext"
    argv = [*make.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(argv, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    configure({"UV_DEFAULT_INDEX": serve(tls=context).url})
    with pytest.raises(NoAnswer, match="CERTIFICATE_VERIFY_FAILED"):
        versions()
    configure({"SSL_CERT_FILE": str(certificate)})
    assert versions() == ["1.0"]


def conda_files():
    record = {"name": "toy", "version": "1", "build": "0", "build_number": 0, "depends": []}
    path = {"_path": "toy.txt", "path_type": "hardlink", "size_in_bytes": 3}
    path["sha256"] = hashlib.sha256(b"toy").hexdigest()
    members = {
        "toy.txt": "toy",
        "info/index.json": json.dumps(record),
        "info/paths.json": json.dumps({"paths": [path], "paths_version": 1}),
    }
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:bz2") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    record |= {"subdir": "noarch", "sha256": hashlib.sha256(data.getvalue()).hexdigest()}
    listing = json.dumps({"packages": {"toy-1-0.tar.bz2": record}}).encode()
    return {"toy-1-0.tar.bz2": data.getvalue(), "repodata.json": listing}


@pytest.mark.parametrize(
    "settings",
    [
        {"LEAKBENCH_CONDA_CHANNEL": "{url}", "NETRC": NETRC},
        {"LEAKBENCH_CONDA_CHANNEL": "{with_login}"},
    ],
)
def test_conda_gives_the_password_and_stores_it_nowhere(configure, serve, tmp_path, settings):
    channel, cache = serve(login=f"me:{PASSWORD}"), Cache(tmp_path / "cache")
    channel.files |= conda_files()
    configure(settings, channel.url)
    packages = conda.solve(["toy"], [], cache, SILENT)
    conda.install(packages, cache.root / "prefix", cache, SILENT)
    assert (cache.root / "prefix/toy.txt").read_text() == "toy"
    stored = b"".join(path.read_bytes() for path in cache.root.rglob("*") if path.is_file())
    assert b"hush" not in stored

    (cache.root / "prefix/toy.txt").write_text("bad")  # and so the download that it is linked to
    del channel.files["toy-1-0.tar.bz2"]
    with pytest.raises(BuildError, match="toy-1-0"):
        conda.install(packages, cache.root / "second", cache, SILENT)


def test_a_spec_may_name_its_build_as_conda_writes_it(configure, serve, tmp_path):
    channel = serve()
    channel.files |= conda_files()
    configure({"LEAKBENCH_CONDA_CHANNEL": channel.url})
    assert [one.build for one in conda.solve(["toy=1=0*"], [], Cache(tmp_path), SILENT)] == ["0"]
    with pytest.raises(BuildError, match="cpu"):
        conda.solve(["toy=1=cpu*"], [], Cache(tmp_path), SILENT)
