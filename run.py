#!/usr/bin/env python3
"""Run Colorsearch from a clone. The first run installs what it needs into .venv.

python3 run.py serve DIRECTORY  or any other `colorsearch` command
python3 run.py test             the tests; further arguments go to pytest
python3 run.py check            ruff, mypy and the import rules
"""

# Any python3 may start this file, so its syntax is that of Python 3.7.
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
VENV_PYTHON = str(VENV / "bin" / "python")
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
CHECKS = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]


def read_output(*command: str) -> str:
    """Return the standard output of `command`, or "" if it fails. It runs in ROOT, where pyenv selects the version."""
    try:
        return subprocess.check_output(command, cwd=ROOT, stderr=subprocess.DEVNULL, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def has_required_version(interpreter: str) -> bool:
    return read_output(interpreter, "--version").startswith(f"Python {PYTHON_VERSION}.")


def find_interpreter() -> str:
    """Return the path of a Python PYTHON_VERSION interpreter. If there is none, uv downloads one."""
    pyenv_prefix = read_output("pyenv", "prefix", PYTHON_VERSION)
    directories = [*os.get_exec_path(), *([f"{pyenv_prefix}/bin"] if pyenv_prefix else [])]
    for candidate in [sys.executable, *(f"{directory}/python{PYTHON_VERSION}" for directory in directories)]:
        if has_required_version(candidate):
            return candidate
    uv_find = ("uv", "python", "find", "--system", PYTHON_VERSION)
    if shutil.which("uv") and not read_output(*uv_find):
        subprocess.call(["uv", "python", "install", "--no-bin", PYTHON_VERSION], stdout=sys.stderr)
    return read_output(*uv_find) or sys.exit(
        f"Colorsearch needs Python {PYTHON_VERSION}: install it, or install uv (https://docs.astral.sh/uv/), "
        "which downloads it, and run this command again."
    )


def create_venv() -> None:
    """Create VENV, unless it exists with pip and the required Python version."""
    if (VENV / "bin" / "pip").exists() and has_required_version(VENV_PYTHON):
        return
    if subprocess.call([find_interpreter(), "-m", "venv", "--clear", str(VENV)], cwd=ROOT, stdout=sys.stderr):
        sys.exit(f"{VENV} could not be created. On Debian and Ubuntu, install python{PYTHON_VERSION}-venv.")


def install_dependencies(for_tests: bool) -> None:
    """Install the project into VENV, unless a stamp file shows the same requirements and the same ROOT."""
    inputs = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml")) + bytes(ROOT)
    stamp = VENV / f"installed-{hashlib.sha256(inputs).hexdigest()[:16]}"
    test_stamp = stamp.with_suffix(".tests")
    if Path(VENV_PYTHON).exists() and (test_stamp.exists() or (stamp.exists() and not for_tests)):
        return
    create_venv()
    print(f"Installing into {VENV}. This is done once.", file=sys.stderr)
    installer = [VENV_PYTHON, "-m", "pip", "install"]
    if shutil.which("uv"):  # Several times faster than pip.
        installer = ["uv", "pip", "install", "--python", VENV_PYTHON, "--compile-bytecode"]
    if subprocess.call([*installer, "--editable", ".[test]" if for_tests else "."], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed, for the reason above. Run the same command to try again.")
    for stale_stamp in VENV.glob("installed-*"):
        stale_stamp.unlink()
    (test_stamp if for_tests else stamp).touch()


def main(arguments: list) -> None:
    if os.name != "posix":
        sys.exit("Colorsearch runs on Linux and macOS. On Windows, use WSL.")
    if arguments in ([], ["-h"], ["--help"]):
        print(__doc__)
        return
    command, *options = arguments
    install_dependencies(for_tests=command in ("test", "check"))
    if command == "check":
        os.environ["COLORSEARCH_HOME"] = str(VENV / "home")  # mypy loads the settings, which create this directory.
        statuses = [subprocess.call([str(VENV / "bin" / tool), *flags], cwd=ROOT) for tool, *flags in CHECKS]
        sys.exit(any(statuses))
    if command == "test":
        os.chdir(ROOT)
        parallelism = ["-n", str(min(os.cpu_count() or 1, 4)), "--dist", "loadfile"]
        os.execv(VENV_PYTHON, [VENV_PYTHON, "-m", "pytest", *parallelism, *options])
    os.execv(VENV_PYTHON, [VENV_PYTHON, "-P", "-m", "colorsearch", *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
