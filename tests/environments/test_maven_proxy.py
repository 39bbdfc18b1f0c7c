"""Maven goes through the proxy that the variables name."""

import base64
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree.ElementTree import parse

import pytest
from support import ROOT

from leakbench.catalog.lock import read_lock
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.cache import Cache
from leakbench.environments.languages import maven
from leakbench.environments.languages.maven_settings import settings_for
from leakbench.errors import BuildError
from leakbench.progress import SILENT

pytestmark = pytest.mark.network("fetches a JVM and Maven")

LOCK = ROOT / "cases/tensorflow-scala-tensors/locks/0.1.1.toml"


@pytest.fixture
def users(tmp_path, monkeypatch):
    """Gives a function that writes the user's settings."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def write(text):
        monkeypatch.setenv("HOME", str(tmp_path))
        (tmp_path / ".m2").mkdir(exist_ok=True)
        space = "http://maven.apache.org/SETTINGS/1.0.0"
        (tmp_path / ".m2/settings.xml").write_text(f'<settings xmlns="{space}">{text}</settings>')

    return write


@pytest.fixture
def prefix():
    with environment(read_lock(LOCK), Cache()) as folder:
        yield folder


def test_the_real_maven_logs_in_to_the_proxy(prefix, users, tmp_path, monkeypatch):
    asked = []

    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append((self.path, login := self.headers["Proxy-Authorization"]))
            self.send_response(403 if login else 407)
            self.send_header("Proxy-Authenticate", 'Basic realm="test"')
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        mirror = f"<id>m</id><mirrorOf>*</mirrorOf><url>https://{address}/</url>"
        users(f"<mirrors><mirror>{mirror}</mirror></mirrors>")
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:hush%3C%26%40@{address}")
        with pytest.raises(BuildError) as failure:
            maven.solve(["junit:junit:4.12"], prefix, Cache(tmp_path / "cache"), SILENT)
        server.shutdown()
    assert (address, "Basic " + base64.b64encode(b"me:hush<&@").decode()) in asked
    assert "hush" not in str(failure.value)


def test_the_settings_hold_no_password_and_keep_mavens_own(prefix, users, tmp_path, monkeypatch):
    users("<proxies><proxy><active>false</active></proxy></proxies>")
    monkeypatch.setenv("https_proxy", "me:hush@proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", "a.example, .b.example:443,10.0.0.0/8")
    options, _ = settings_for(prefix, tmp_path)
    assert "hush" not in (tmp_path / "settings.xml").read_text() + str(options)
    settings = parse(options[-1])
    [proxy] = settings.findall("proxies/proxy")
    assert (proxy.findtext("host"), proxy.findtext("port")) == ("proxy.example", "3128")
    assert proxy.findtext("nonProxyHosts") == "a.example|*.a.example|b.example|*.b.example"
    assert settings.findtext("mirrors/mirror/blocked") == "true"

    users("<proxies><proxy><host>mine.example</host></proxy></proxies>")
    assert "--global-settings" not in settings_for(prefix, tmp_path)[0]
