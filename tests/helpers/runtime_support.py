"""Small cases in other languages, on the locks of the real ones, and a Julia package server."""

import asyncio
import selectors
import socket
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from uuid import NAMESPACE_OID, uuid4, uuid5

import hypercorn.asyncio
import trustme

from leakbench.catalog.lock import JuliaPackage, write_lock

GENERAL = "23338594-aafe-5451-b93e-139f81909106"  # Pkg clones it with git unless a server has it


def plant(project, lock, workload, source, modes=(), top="", package="p"):
    """Make the case `planted`. Each mode is a variant that sets the variable MODE."""
    folder = project.folder / "cases/planted"
    write_lock(folder / "locks/1.toml", lock)
    (folder / workload).write_text(source)
    variants = "".join(
        f'[variants.{mode}]\nrole = "workaround"\nabout = "{mode}"\nenv = {{ MODE = "{mode}" }}\n'
        for mode in modes
    )
    (folder / "case.toml").write_text(
        f'format = 1\ntitle = "t"\npackage = "{package}"\nsteps = 320\n'
        f'workload = "{workload}"\n{top}\n'
        f'[problem]\nthreshold = 500\nwhy = "w"\n[metrics.kept]\nunit = "objects"\n{variants}'
    )


def measure(project, *arguments, **options):
    """The measurements of `leakbench run`, by variant."""
    found = project.json("run", *arguments, **options)["measurements"]
    return {measurement["variant"]: measurement for measurement in found}


class JuliaServer:
    """The files that Pkg asks a package server for, in a folder."""

    def __init__(self, folder):
        self.folder = folder
        self._packages = []
        self.asked = []  # every path that was requested
        self.protocols = set()

    def add(self, name, source="", version="1.0.0", needs=(), files=None):
        """A release of the module `name`. `needs` are packages, of this server or Julia's own."""
        uuid = str(uuid5(NAMESPACE_OID, name))
        deps = "".join(f'{other.name} = "{other.uuid}"\n' for other in needs)
        project = f'name = "{name}"\nuuid = "{uuid}"\nversion = "{version}"\n[deps]\n{deps}'
        own = {"Project.toml": project, f"src/{name}.jl": f"module {name}\n{source}\nend\n"}
        kept = {path: text for path, text in (own | (files or {})).items() if text is not None}
        tree = self._publish(f"package/{uuid}", kept)
        package = JuliaPackage(name=name, version=version, uuid=uuid, tree=tree)
        self._packages.append((package, deps))
        return package

    def archive(self, package):
        return self.folder / "package" / package.uuid / package.tree

    @contextmanager
    def running(self):
        """Yields the variables that send Pkg here, and nowhere else."""
        files = defaultdict(str)
        listed = {item.uuid: item.name for item, _ in self._packages}
        files["Registry.toml"] = f'name = "General"\nuuid = "{GENERAL}"\n[packages]\n' + "".join(
            f'{uuid} = {{ name = "{name}", path = "{name}" }}\n' for uuid, name in listed.items()
        )
        for item, deps in self._packages:
            name = item.name
            files[f"{name}/Package.toml"] = f'name = "{name}"\nuuid = "{item.uuid}"\n'
            files[f"{name}/Versions.toml"] += f'["{item.version}"]\ngit-tree-sha1 = "{item.tree}"\n'
            files[f"{name}/Deps.toml"] += f'["{item.version}"]\n{deps}'
        tree = self._publish(f"registry/{GENERAL}", files)
        (self.folder / "registries").write_text(f"/registry/{GENERAL}/{tree}\n")
        with _serving(self._answer, self.folder) as port:
            yield local_server(port) | {"JULIA_SSL_CA_ROOTS_PATH": str(self.folder / "ca.pem")}

    async def _answer(self, scope, _receive, send):
        if scope["type"] == "http":
            self.asked.append(scope["path"])
            self.protocols.add(scope["http_version"])
            file = self.folder / scope["path"].lstrip("/")
            status, body = (200, file.read_bytes()) if file.is_file() else (404, b"")
            await send({"type": "http.response.start", "status": status})
            await send({"type": "http.response.body", "body": body})

    def _publish(self, route, files):
        work = self.folder / "work" / uuid4().hex
        for name, text in files.items():
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            (work / name).write_text(text)

        def git(*arguments):
            return subprocess.check_output(["git", *arguments], cwd=work)

        git("init", "--quiet")
        git("add", ".")
        tree = git("write-tree").decode().strip()
        (self.folder / route).mkdir(parents=True, exist_ok=True)
        (self.folder / route / tree).write_bytes(git("archive", "--format=tar.gz", tree))
        return tree


class _Distant(selectors.DefaultSelector):
    """Hears late, as over a network. libcurl closes in another way if no reply has come yet."""

    def select(self, timeout=None):
        if events := super().select(timeout):
            time.sleep(0.02)
        return events


@contextmanager
def _serving(app, folder):
    """Over TLS and HTTP/2, as Julia's own server is. Yields the port."""
    authority, config, done = trustme.CA(), hypercorn.Config(), threading.Event()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    config.certfile = config.keyfile = str(folder / "server.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(config.certfile)
    config.keep_alive_timeout = 3600  # so that it is Julia that closes a connection
    config.errorlog = None
    listening = socket.create_server(("127.0.0.1", 0))
    port = listening.getsockname()[1]
    config.bind = [f"fd://{listening.detach()}"]
    serve = hypercorn.asyncio.serve(
        app, config, shutdown_trigger=lambda: asyncio.to_thread(done.wait)
    )

    def run():
        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(_Distant())) as runner:
            runner.run(serve)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield port
    finally:
        done.set()
        thread.join()


def local_server(port):
    return {
        "JULIA_PKG_SERVER": f"https://127.0.0.1:{port}",
        "JULIA_PKG_OFFLINE": "",
        "no_proxy": "127.0.0.1",
    }
