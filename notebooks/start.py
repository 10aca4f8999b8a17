"""Install ethik-widget into .venv and open the first notebook: `python notebooks/start.py`.

Any arguments go to JupyterLab, such as `--no-browser` or `--port 8899`.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def activated(venv: Path) -> dict[str, str]:
    """The environment variables of a shell in which `venv` is active."""
    path = os.pathsep.join([str(python_in(venv).parent), os.environ.get("PATH", "")])
    return {**os.environ, "PATH": path, "VIRTUAL_ENV": str(venv)}


def succeeds(*command: str | Path, quietly: bool = False) -> bool:
    done = subprocess.run(command, cwd=ROOT, env=activated(VENV), capture_output=quietly)
    return done.returncode == 0


def install(*extra: str) -> None:
    """Make .venv if need be, install the checkout into it, and build the front end."""
    if sys.version_info < (3, 11):  # noqa: UP036 (any Python may be running this script)
        sys.exit(f"ethik-widget needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    python = python_in(VENV)
    print(f"Installing into {VENV}. The first time takes a minute or two.", flush=True)
    if not (python.exists() and succeeds(python, "-c", "import pip, uv", quietly=True)):
        if not succeeds(sys.executable, "-m", "venv", VENV):
            sys.exit("Could not make .venv. On Debian or Ubuntu, install python3-venv first.")
        succeeds(python, "-m", "pip", "install", "--quiet", "pip>=25.1", "uv")
    request = ("install", "--quiet", "--editable", ".[lab,report]", *extra)
    # uv is several times quicker, but only pip knows of a mirror set in pip's configuration.
    installers = (("uv", "pip"), ("pip",))
    if not any(succeeds(python, "-m", *installer, *request) for installer in installers):
        sys.exit("The installation failed: see the messages above.")
    # Numba is optional, and would take an age to build: have it only where there is a wheel.
    wheel = ("install", "--quiet", "--only-binary=:all:", "numba>=0.60")
    any(succeeds(python, "-m", *installer, *wheel, quietly=True) for installer in installers)


def main() -> int:
    install()
    # As the default page, the notebook also opens from the address that JupyterLab prints.
    first_page = "--LabApp.default_url=/lab/tree/adult.ipynb"
    command = [str(python_in(VENV)), "-m", "jupyterlab", first_page, *sys.argv[1:]]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # As in a container.
        command.append("--allow-root")
    os.chdir(ROOT / "notebooks")
    if os.name == "posix":  # Make way for JupyterLab, so that Ctrl-C reaches it alone.
        os.execve(command[0], command, activated(VENV))
    return subprocess.run(command, env=activated(VENV)).returncode


if __name__ == "__main__":
    sys.exit(main())
