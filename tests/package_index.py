"""A package index on loopback, with wheels made here."""

import base64
import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class PackageIndex:
    def __init__(self):
        self.pages, self.files = {}, {}
        index = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                name = self.path.strip("/").split("/")[-1]
                page = {"meta": {"api-version": "1.1"}, "name": name, "versions": []}
                body = index.files.get(name, b"")
                if name in index.pages:
                    body = json.dumps(page | {"files": index.pages[name]}).encode()
                self.send_response(200 if body else 404)
                self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
                self.send_header("Content-Length", str(len(body)))
                kept = "max-age=3600" if name in index.files else "no-store"
                self.send_header("Cache-Control", kept)
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/simple/"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def publish(self, name, version, date, *, code="", needs=(), python=None, tag="py3-none-any"):
        """`tag=None` publishes source only."""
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
        file = f"{name}-{version}-{tag}.whl" if tag else f"{name}-{version}.tar.gz"
        self.files[file] = data.getvalue()
        self.pages.setdefault(name, []).append(
            {
                "filename": file,
                "url": f"/files/{file}",
                "hashes": {"sha256": hashlib.sha256(self.files[file]).hexdigest()},
                "requires-python": python,
                "size": len(self.files[file]),
                "upload-time": f"{date}T12:00:00Z",
            }
        )


def _hash(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
