"""The releases in `releases.toml`, and how a bare server on each is installed and started."""

import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass
class Release:
    name: str
    version: str
    line: str
    language: str
    beside: list[str] = field(default_factory=list)
    high: list[str] = field(default_factory=list)
    low: list[str] = field(default_factory=list)

    def folder(self, work: Path) -> Path:
        return work / f"{self.name.split('/')[-1]}-{self.version}"

    def install(self, work: Path) -> None:
        folder = self.folder(work)
        shutil.copytree(HERE / "servers", folder, dirs_exist_ok=True)

        def run(*command: str, within: str = ".") -> None:
            subprocess.run(command, cwd=folder / within, check=True)

        if self.language == "Python":
            run("uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable)
            packages = [f"{self.name}=={self.version}", *self.beside]
            run("uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", ".venv", *packages)
        elif self.language == "TypeScript":
            packages = [f"{self.name}@{self.version}", *self.beside]
            run("npm", "install", "--prefix", ".", "--silent", "--ignore-scripts", "--legacy-peer-deps", *packages)
        elif self.language == "Rust":
            run("cargo", "add", "--quiet", f"{self.name}@={self.version}", within=self.high[0])
            run("cargo", "build", "--quiet", "--target-dir", str(work / "cargo"), within=self.high[0])
            shutil.copy(work / "cargo/debug/bare", folder)
        else:
            module = f"module bare\n\ngo 1.25\n\nrequire {self.name} v{self.version}\n"
            (folder / self.high[0] / "go.mod").write_text(module)
            run("go", "build", "-mod=mod", "-buildvcs=false", "-o", "../bare", within=self.high[0])

    def command(self, server: list[str]) -> list[str]:
        """To be run in the release's folder."""
        if self.language == "Python":
            return [".venv/bin/python", *server]
        if self.language == "TypeScript":
            return ["node", *server]
        return ["./bare"]


def read() -> list[Release]:
    releases = []
    for package in tomllib.loads((HERE / "releases.toml").read_text())["packages"]:
        versions = package.pop("versions")
        releases += [Release(version=version, **package) for version in versions]
    return releases
