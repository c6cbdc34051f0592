#!/usr/bin/env python3
"""Builds a wheel into dist/, then npm packages from every wheel that is there, and a file of their checksums."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import npm

ROOT = Path(__file__).resolve().parents[1]
# Zig links against the C library of an older system than the one that builds.
ZIG = "ziglang==0.17.1"


def install_tools(requirements: list[str]) -> Path:
    """Installs into an environment of their own, and gives the folder of its programs."""
    environment = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "packaging").resolve()
    programs = environment / ("Scripts" if os.name == "nt" else "bin")
    if not shutil.which("pip", path=programs):
        venv.create(environment, with_pip=True)

    subprocess.run([programs / "pip", "install", "--quiet", "--disable-pip-version-check", *requirements], check=True)
    return programs


def build_wheel(dist: Path, maturin_options: list[str]) -> None:
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    if "--zig" in maturin_options:
        requirements.append(ZIG)
    programs = install_tools(requirements)

    variables = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    profile = [] if "--profile" in maturin_options else ["--release"]
    command = [str(programs / "maturin"), "build", *profile, "--out", str(dist), *maturin_options]
    subprocess.run(command, cwd=ROOT, env=variables, check=True)


def write_checksums(packages: list[Path], file: Path) -> None:
    lines = [f"{hashlib.sha256(package.read_bytes()).hexdigest()}  {package.name}\n" for package in sorted(packages)]
    file.write_text("".join(lines), newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options, such as --target, go to maturin.")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the folder for the packages")
    parser.add_argument("--from-wheels", action="store_true", help="build no wheel, and use those in the folder")
    options, maturin_options = parser.parse_known_args()
    dist = options.out.resolve()
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]

    for program in ["npm"] if options.from_wheels else ["npm", "cargo"]:
        if not shutil.which(program):
            sys.exit(f"error: {program} is needed to build the packages, and is not on PATH")

    if not options.from_wheels:
        build_wheel(dist, maturin_options)

    wheels = sorted(dist.glob(f"mcproof-{version}-*.whl"), key=lambda wheel: wheel.stat().st_mtime)
    if not wheels:
        sys.exit(f"error: {dist} has no wheel of mcproof {version}")

    packages = [*wheels, *npm.pack_all(wheels, version, dist)]
    write_checksums(packages, dist / "SHA256SUMS")
    print(*packages, sep="\n")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: {Path(error.cmd[0]).name} failed with status {error.returncode}")
