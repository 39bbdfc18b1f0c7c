"""A stock Firefox, driven over WebDriver BiDi. Playwright needs a build of its own."""

import contextlib
import json
import os
import shutil
import signal
import subprocess

from support import wait_for
from websockets.sync.client import connect

FIREFOX = next(filter(None, map(shutil.which, ["firefox", "firefox-esr"])), None)


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def open(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression):
        target = {"context": self._context}
        done = self._call(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert done["type"] == "success", done
        return done["result"].get("value")

    def type(self, text):
        keys = [{"type": move, "value": key} for key in text for move in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": keys}
        self._call("input.performActions", context=self._context, actions=[keyboard])

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]


@contextlib.contextmanager
def firefox_tab(profile):
    process = subprocess.Popen(
        [FIREFOX, "--headless", "--no-remote", "--remote-debugging-port=0", "--profile", profile],
        env=os.environ | {"HOME": str(profile)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        note = profile / "WebDriverBiDiServer.json"
        port = json.loads(wait_for(lambda: note.exists() and note.read_text()))["ws_port"]
        with connect(f"ws://127.0.0.1:{port}/session", proxy=None, open_timeout=120) as socket:
            yield Tab(socket)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
