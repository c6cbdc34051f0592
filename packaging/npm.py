"""Makes the npm packages: one with the program for each platform, and `mcproof`, which starts the right one."""

import json
import shutil
import subprocess
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LAUNCHER = Path(__file__).with_name("mcproof.cjs")

# What a wheel's platform tag begins and ends with, in npm's words.
SYSTEMS = {
    "manylinux": ("linux", "glibc"),
    "linux": ("linux", "glibc"),
    "musllinux": ("linux", "musl"),
    "macosx": ("darwin", None),
    "win": ("win32", None),
}
PROCESSORS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "arm64": "arm64"}


@dataclass(frozen=True)
class Platform:
    system: str
    libc: str | None
    processor: str

    @classmethod
    def of(cls, wheel: Path) -> "Platform":
        tag = wheel.stem.rsplit("-", 1)[1]
        systems = [system for start, system in SYSTEMS.items() if tag.startswith(start)]
        processors = [processor for end, processor in PROCESSORS.items() if tag.endswith(end)]
        if not systems or not processors:
            raise SystemExit(f"error: there is no npm package for the platform of {wheel.name}")
        return cls(*systems[0], processors[0])

    @property
    def package(self) -> str:
        return f"@mcproof/{self.system}-{self.processor}" + ("-musl" if self.libc == "musl" else "")


def pack_all(wheels: list[Path], version: str, dist: Path) -> list[Path]:
    """Of two wheels for one platform, the later one is used."""
    by_platform = {Platform.of(wheel): wheel for wheel in wheels}
    packages = [pack_program(platform, wheel, version, dist) for platform, wheel in by_platform.items()]

    # Only what has been built is named, so that npm asks no registry for the rest.
    manifest: dict[str, object] = {
        "name": "mcproof",
        "version": version,
        "bin": {"mcproof": LAUNCHER.name},
        "engines": {"node": ">=18"},
        "optionalDependencies": {platform.package: version for platform in by_platform},
    }
    files = {path.name: path.read_bytes() for path in (LAUNCHER, ROOT / "README.md")}
    return [*packages, pack(manifest, files, dist, program=LAUNCHER.name)]


def pack_program(platform: Platform, wheel: Path, version: str, dist: Path) -> Path:
    program = "mcproof.exe" if platform.system == "win32" else "mcproof"
    with zipfile.ZipFile(wheel) as archive:
        files = {program: archive.read(f"mcproof-{version}.data/scripts/{program}")}

    manifest: dict[str, object] = {
        "name": platform.package,
        "version": version,
        "os": [platform.system],
        "cpu": [platform.processor],
        # Yarn would keep the program in a zip file, from which it cannot run.
        "preferUnplugged": True,
    }
    if platform.libc:
        manifest["libc"] = [platform.libc]
    return pack(manifest, files, dist, program)


def pack(manifest: dict[str, object], files: dict[str, bytes], dist: Path, program: str) -> Path:
    description = tomllib.loads((ROOT / "harness/Cargo.toml").read_text())["package"]["description"]
    licence = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["license"]
    manifest = {**manifest, "description": description, "license": licence}
    licence_files = {path.name: path.read_bytes() for path in ROOT.glob("LICENSE-*")}

    with tempfile.TemporaryDirectory() as folder:
        for name, content in {**files, **licence_files, "package.json": json.dumps(manifest).encode()}.items():
            Path(folder, name).write_bytes(content)
        Path(folder, program).chmod(0o755)

        # On Windows, npm is a script, which is found only by its full name.
        command = [str(shutil.which("npm")), "pack", "--silent", "--pack-destination", str(dist)]
        return dist / subprocess.check_output(command, cwd=folder, text=True).strip()
