"""A package index on loopback, with wheels made here."""

import base64
import gzip
import hashlib
import html
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "b"\nbackend-path = ["."]\n'
_BACKEND = """\
def get_requires_for_build_wheel(config_settings=None):
    return {tools}

def build_wheel(folder, config_settings=None, metadata_directory=None):
    assert {builds}, "it needs libfoo"
    for tool in {tools}:
        __import__(tool.partition(">")[0])
    with open(folder + "/{file}", "wb") as out:
        out.write({wheel})
    return "{file}"
"""


class PackageIndex:
    def __init__(self, *, login=None, as_html=False, tls=None):
        """`login` is the "user:password" that it demands; `tls` an SSLContext."""
        self.pages, self.files, self.redirects, self.logins_seen = {}, {}, {}, []
        # By package or file, what the next requests for it get: a status, "cut" or "stall".
        self.faults, self.retry_after, self.asked = {}, "0", []
        self.page_cache, self.proxy_logins_seen = "no-store", []
        self.file_headers = {"Cache-Control": "max-age=3600"}
        index = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                given = self.headers.get("Authorization", "").removeprefix("Basic ")
                index.logins_seen.append(base64.b64decode(given).decode())
                index.proxy_logins_seen.append(self.headers["Proxy-Authorization"])
                name = self.path.strip("/").split("/")[-1]
                index.asked.append(name)
                self.fault = next(index.faults.get(name, iter([])), None)
                if self.fault == "stall":
                    self.rfile.read()  # until the client gives up
                elif isinstance(self.fault, int):
                    self.answer(self.fault, b"", {"Retry-After": index.retry_after})
                elif login and base64.b64decode(given).decode() != login:
                    self.answer(401, b"", {"WWW-Authenticate": 'Basic realm="index"'})
                elif name in index.redirects:
                    self.answer(302, b"", {"Location": index.redirects[name]})
                elif name in index.files:
                    self.answer(200, index.files[name], index.file_headers)
                elif name in index.pages:
                    kind, body = (_html if as_html else _json)(name, index.pages[name])
                    headers = {"Content-Type": kind, "Cache-Control": index.page_cache}
                    if "gzip" in self.headers.get("Accept-Encoding", ""):
                        body, headers["Content-Encoding"] = gzip.compress(body), "gzip"
                    self.answer(200, body, headers)
                else:
                    self.answer(404, b"", {})

            do_HEAD = do_GET

            def answer(self, status, body, headers):
                self.send_response(status)
                for key, value in (headers | {"Content-Length": str(len(body))}).items():
                    self.send_header(key, value)
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body[: len(body) // 2] if self.fault == "cut" else body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server.server_port}/simple/"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def publish(self, name, version, date, *, code="", needs=(), python=None, tag="py3-none-any"):
        """`tag=None` publishes an archive that does not build; `date=None` leaves the date out."""
        file = f"{name}-{version}-{tag}.whl" if tag else f"{name}-{version}.tar.gz"
        self._list(name, file, wheel_of(name, version, code, needs, tag), date, python)

    def publish_archive(self, name, version, date, members):
        data = io.BytesIO()
        with tarfile.open(fileobj=data, mode="w") as archive:
            for member, text in members.items():
                info = tarfile.TarInfo(f"{name}-{version}/{member}")
                info.size = len(text.encode())
                archive.addfile(info, io.BytesIO(text.encode()))
        packed = gzip.compress(data.getvalue(), mtime=0)
        self._list(name, f"{name}-{version}.tar.gz", packed, date, None)

    def publish_source(self, name, version, date, *, code="", needs=(), tools=(), builds=True):
        """A release with no wheel. It brings its backend, as this index has no setuptools."""
        wheel = wheel_of(name, version, code=code, needs=needs)
        file = f"{name}-{version}-py3-none-any.whl"
        backend = _BACKEND.format(tools=list(tools), builds=builds, file=file, wheel=wheel)
        self.publish_archive(name, version, date, {"pyproject.toml": _PYPROJECT, "b.py": backend})

    def _list(self, name, file, data, date, python):
        self.files[file] = data
        self.pages.setdefault(name, []).append(
            {
                "filename": file,
                "url": f"/files/{file}",
                "hashes": {"sha256": hashlib.sha256(self.files[file]).hexdigest()},
                "requires-python": python,
                "size": len(self.files[file]),
                "upload-time": date and f"{date}T12:00:00Z",
            }
        )


def wheel_of(name, version, code="", needs=(), tag="py3-none-any"):
    info = f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    members = {
        f"{name}.py": code,
        f"{info}/METADATA": "\n".join([*metadata, *(f"Requires-Dist: {n}" for n in needs), ""]),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    record = [f"{member},sha256={_hash(text)},\n" for member, text in members.items()]
    members[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"])
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for member, text in members.items():
            archive.writestr(zipfile.ZipInfo(member), text)  # undated, so the hash repeats
    return data.getvalue()


def _hash(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


def _json(name, files):
    files = [{key: value for key, value in file.items() if value is not None} for file in files]
    page = {"meta": {"api-version": "1.1"}, "name": name, "versions": [], "files": files}
    return "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()


def _html(_name, files):
    links = []
    for file in files:
        given = [key for key in ("requires-python", "upload-time") if file[key]]
        data = [f'data-{key}="{html.escape(file[key])}"' for key in given]
        data += ["data-yanked"] if file.get("yanked") else []
        link = f"{file['url']}#sha256={file['hashes']['sha256']}"
        links.append(f'<a href="{link}" {" ".join(data)}>{file["filename"]}</a><br>')
    return "text/html; charset=utf-8", "\n".join(["<!DOCTYPE html>", *links]).encode()
