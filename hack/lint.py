"""Runs the formatters and linters on the checkout's files, or on those named.

clang-tidy is slow, so a pass is remembered in the cache, under a hash of everything that the result depends on.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = Path(sys.executable).parent
CACHE = Path(
    os.environ.get("GANGWAY_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gangway")
)
TIDY = "clang-tidy-16"
TOOLS = ROOT / ".tools/bin"
TSC = [
    "--allowJs",
    "--checkJs",
    "--noEmit",
    "--strict",
    "--noUncheckedIndexedAccess",
    "--target",
    "es2022",
    "--module",
    "es2022",
    "--moduleDetection",
    "force",
]


@dataclass(frozen=True)
class Unit:
    """A file that the build compiles, and how. Most are generated, and include all the sources of one folder."""

    file: Path
    directory: Path
    flags: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.file.parents[1].stem if self.file.parent.name == "Unity" else self.file.name


def checkout_files() -> list[Path]:
    listed = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    return [path for name in listed.decode().split("\0") if (path := ROOT / name).is_file()]


def is_shell(path: Path) -> bool:
    with path.open("rb") as file:
        first = file.readline(100).rstrip()
    return first.startswith(b"#!") and first.endswith(b"sh")


def run(tool: str | Path, flags: list[str], files: list[Path]) -> bool:
    if not files:
        return True
    print(f"lint: {Path(tool).name} {' '.join(flags)} ({len(files)} files)", flush=True)
    return subprocess.run([tool, *flags, *files], cwd=ROOT, check=False).returncode == 0


def units(build: Path) -> list[Unit]:
    found = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = tuple(words[1 : words.index("-o")])
        found[entry["file"]] = Unit(Path(entry["file"]).resolve(), Path(entry["directory"]), flags)
    return list(found.values())


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).digest()


@functools.cache
def tidy_version() -> bytes:
    return subprocess.check_output([TIDY, "--version"]).strip().splitlines()[0]


def inputs(unit: Unit) -> list[Path]:
    """The file and every header that it includes. Raises if one of them is missing."""
    command = ["clang++-16", *unit.flags, "-w", "-M", str(unit.file)]
    rule = subprocess.check_output(command, cwd=unit.directory, text=True).replace("\\\n", " ")
    return [(unit.directory / word).resolve() for word in shlex.split(rule)[1:]]


def key_of(unit: Unit, files: list[Path]) -> str:
    """The same for two checkouts that have the same contents."""
    settings = [path for folder in unit.file.parents if (path := folder / ".clang-tidy").exists()]
    flags = " ".join(unit.flags).replace(str(ROOT), "").encode()
    return hashlib.sha256(b"".join([tidy_version(), flags, *map(digest_of, [*settings, *files])])).hexdigest()


def tidy_one(unit: Unit, chosen: set[Path]) -> bool:
    try:
        files = inputs(unit)
    except subprocess.CalledProcessError:
        return False
    passed = CACHE / "clang-tidy" / key_of(unit, files)
    if passed.exists() or chosen.isdisjoint(files):
        return True
    start = time.monotonic()
    # The build is g++'s, so its warnings are the ones that count.
    command = [TIDY, "--quiet", str(unit.file), "--", *unit.flags, "-w"]
    result = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True, check=False)
    print(f"lint:   {unit.name} ({time.monotonic() - start:.0f} s)", flush=True)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
        return False
    passed.parent.mkdir(parents=True, exist_ok=True)
    passed.touch()
    return True


def tidy(files: list[Path], build: Path) -> bool:
    """A header is checked together with its own source file, or failing that with every file that includes it."""
    if not files:
        return True
    chosen = {path.with_suffix(".cpp") if path.with_suffix(".cpp").exists() else path for path in files}
    print(f"lint: {TIDY} ({len(files)} files; those that have passed before are skipped)", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(lambda unit: tidy_one(unit, chosen), units(build))))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", action="store_true", help="rewrite the files, and check nothing")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder with compile_commands.json")
    parser.add_argument("files", nargs="*", type=Path)
    args = parser.parse_args()
    if missing := [str(path) for path in args.files if not path.is_file()]:
        parser.error(f"no such file: {', '.join(missing)}")
    files = [path.resolve() for path in args.files] or checkout_files()
    cpp = [path for path in files if path.suffix in (".cpp", ".h")]
    python = [path for path in files if path.suffix == ".py"]

    page = [path for path in files if path.suffix in (".js", ".css")]
    if args.format:
        results = [
            run("clang-format-16", ["-i"], cpp),
            run(VENV / "ruff", ["check", "--quiet", "--select=I", "--fix"], python),
            run(VENV / "ruff", ["format", "--quiet"], python),
            run(TOOLS / "biome", ["format", "--write"], page),
        ]
    else:
        results = [
            run("clang-format-16", ["--dry-run", "--Werror"], cpp),
            run(VENV / "ruff", ["format", "--quiet", "--diff"], python),
            run(VENV / "ruff", ["check", "--quiet"], python),
            run(VENV / "mypy", ["--no-error-summary"], [path for path in python if ROOT / "tests" not in path.parents]),
            run(TOOLS / "biome", ["check", "--error-on-warnings"], page),
            run(TOOLS / "node", [str(TOOLS / "tsc"), *TSC], [path for path in page if path.suffix == ".js"]),
            run("shellcheck", ["--external-sources"], [path for path in files if is_shell(path)]),
            tidy(cpp, args.build),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
