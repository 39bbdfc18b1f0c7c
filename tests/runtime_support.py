"""Small cases in other languages, on the locks of the real ones, and a Julia package server."""

import functools
import http.server
import subprocess
import threading
from contextlib import contextmanager

from leakbench.catalog.lock import JuliaPackage, write_lock

GENERAL = "23338594-aafe-5451-b93e-139f81909106"  # Pkg clones it with git unless a server has it


def plant(project, lock, workload, source, modes=(), top=""):
    """Make the case `planted`. Each mode is a variant that sets the variable MODE."""
    folder = project.folder / "cases/planted"
    write_lock(folder / "locks/1.toml", lock)
    (folder / workload).write_text(source)
    variants = "".join(
        f'[variants.{mode}]\nrole = "workaround"\nabout = "{mode}"\nenv = {{ MODE = "{mode}" }}\n'
        for mode in modes
    )
    (folder / "case.toml").write_text(
        f'format = 1\ntitle = "t"\npackage = "p"\nsteps = 320\nworkload = "{workload}"\n{top}\n'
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

    def add(self, name, uuid, source):
        project = f'name = "{name}"\nuuid = "{uuid}"\nversion = "1.0.0"\n'
        files = {"Project.toml": project, f"src/{name}.jl": source}
        tree = self._publish(f"package/{uuid}", files)
        self._packages.append(JuliaPackage(name=name, version="1.0.0", uuid=uuid, tree=tree))
        return self._packages[-1]

    @contextmanager
    def running(self):
        """Yields the variables that send Pkg here, and nowhere else."""
        files = {"Registry.toml": f'name = "General"\nuuid = "{GENERAL}"\n[packages]\n'}
        for item in self._packages:
            name = item.name
            files["Registry.toml"] += f'{item.uuid} = {{ name = "{name}", path = "{name}" }}\n'
            files[f"{name}/Package.toml"] = f'name = "{name}"\nuuid = "{item.uuid}"\n'
            files[f"{name}/Versions.toml"] = f'["1.0.0"]\ngit-tree-sha1 = "{item.tree}"\n'
        tree = self._publish(f"registry/{GENERAL}", files)
        (self.folder / "registries").write_text(f"/registry/{GENERAL}/{tree}\n")
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=self.folder)
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield local_server(server.server_port)
            finally:
                server.shutdown()

    def _publish(self, route, files):
        work = self.folder / "work" / route
        for name, text in files.items():
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            (work / name).write_text(text)

        def git(*arguments):
            return subprocess.check_output(["git", *arguments], cwd=work)

        git("init", "--quiet")
        git("add", ".")
        tree = git("write-tree").decode().strip()
        (self.folder / route).mkdir(parents=True)
        (self.folder / route / tree).write_bytes(git("archive", "--format=tar.gz", tree))
        return tree


def local_server(port):
    return {
        "JULIA_PKG_SERVER": f"http://127.0.0.1:{port}",
        "JULIA_PKG_OFFLINE": "",
        "no_proxy": "127.0.0.1",
    }
