"""Runs the Dockerfile's steps in a bare Debian tree, and tries the result: `python -m tools.container`.

It builds no image, and so needs no engine. It needs root, debootstrap and about 1 GB under build/.
"""

import json
import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

from tools.service.process import Served

_ROOT = Path(__file__).resolve().parents[1]
_CONTEXT = _ROOT / "packaging" / "home-assistant" / "micronilm"


class Tree:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.start: list[str] = []
        self._environment = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "PIP_CERT": "/trusted.pem"}

    def follow(self, instruction: str, rest: str, context: Path) -> None:
        match instruction, rest.split():
            case "FROM", [image] if image.startswith("debian:"):
                suite = image.removeprefix("debian:").removesuffix("-slim")
                subprocess.run(["debootstrap", "--variant=minbase", suite, self.path], check=True)
                shutil.copy(ssl.get_default_verify_paths().cafile, self.path / "trusted.pem")  # it may hold a proxy's
            case "RUN", _:
                self.run("sh", "-c", rest)
            case "COPY", [pattern, folder]:
                for file in context.glob(pattern):
                    shutil.copy(file, self.path / folder.lstrip("/"))
            case "ENV", [setting]:
                name, _, value = setting.partition("=")
                self._environment[name] = Template(value).substitute(self._environment)
            case "CMD", _:
                self.start = json.loads(rest)
            case "EXPOSE", _:
                pass
            case _:
                sys.exit(f"this tool cannot follow {instruction} {rest}")

    def command(self, *words: str) -> list[str]:
        return ["chroot", str(self.path), "env", "-i", *map("=".join, self._environment.items()), *words]

    def run(self, *words: str) -> None:
        subprocess.run(self.command(*words), check=True)


def main() -> None:
    (_ROOT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_ROOT / "build") as folder:
        tree, context = Tree(Path(folder, "tree")), shutil.copytree(_CONTEXT, Path(folder, "context"))
        subprocess.run([sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", context, _ROOT], check=True)
        for line in (context / "Dockerfile").read_text().replace("\\\n", "").splitlines():
            if line and not line.startswith("#"):
                instruction, _, rest = line.partition(" ")
                tree.follow(instruction, rest, context)

        (tree.path / "data").mkdir()  # the volume
        served = Served(tree.path / "data", None)
        served.command = tree.command(*tree.start, "--listen=127.0.0.1", f"--port={served.port}")
        with served:
            served.wait_for_the_link()
            tree.run("micronilm", "login", "--state", "/data/state")
            answers = served.ask("/setup/status", Authorization="")[0], served.ask("/setup/status")[0]
        if (answers, served.process.returncode) != ((401, 200), 0):
            sys.exit(f"without and with its token the page answered {answers}, and then:\n{served.log}")
        tree.run(
            "python", "-c", "import micronilm; micronilm.simulate_home(3, 10).to_csv('/tmp/home.csv', index=False)"
        )
        tree.run("micronilm", "compile", "/tmp/home.csv", "-o", "/tmp/model.nilm")  # with numba and LightGBM
        print("The steps ran, the set-up page asked for its token, and a model was compiled.")


if __name__ == "__main__":
    main()
