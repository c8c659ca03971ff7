"""Virtual environments for the peer libraries, which are isolated from the project's."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

PROJECT_ROOT = Path(__file__).resolve().parents[1]
SEPSET = "sepset"

PEER_PYTHON_VERSION = "3.12"
"""The version that the pinned requirements target. tetrad-port has no wheel for 3.11."""


class PeerPackage(NamedTuple):
    environment: str
    distribution: str
    """The name in `requirements/<environment>.txt`."""


PEER_PACKAGES = {
    "andrey": PeerPackage("main", "andrey-core"),
    "causal-learn": PeerPackage("main", "causal-learn"),
    "ciflypy": PeerPackage("main", "ciflypy"),
    "flopsearch": PeerPackage("main", "flopsearch"),
    "networkx": PeerPackage("main", "networkx"),
    "pyagrum": PeerPackage("main", "pyagrum"),
    "pybnesian": PeerPackage("main", "pybnesian"),
    "tetrad-port": PeerPackage("main", "tetrad-port"),
    "tigramite": PeerPackage("tigramite", "tigramite"),
    "lingam": PeerPackage("lingam", "lingam"),
    "otlingam": PeerPackage("lingam", "otlingam"),
}


class BenchmarkError(Exception):
    """A fatal benchmark error, which the command prints without a traceback."""


def get_interpreter(library: str) -> Path:
    """Return the interpreter that can import `library`. Install its environment if necessary."""
    if library == SEPSET:
        return Path(sys.executable)
    return _ensure_environment(PEER_PACKAGES[library].environment)


def get_sepset_executable() -> Path:
    return Path(sys.executable).with_name(SEPSET)


def read_pinned_version(peer: str) -> str:
    environment, distribution = PEER_PACKAGES[peer]
    requirements = _get_requirements_path(environment).read_text().split()
    return dict(requirement.split("==") for requirement in requirements)[distribution]


def _get_requirements_path(environment: str) -> Path:
    return PROJECT_ROOT / "benchmarks" / "requirements" / f"{environment}.txt"


@cache
def _ensure_environment(environment: str) -> Path:
    """Install `environment` unless it matches its requirements. Return its interpreter."""
    peers_directory = Path(os.environ.get("SEPSET_PEERS", PROJECT_ROOT / ".peers")).absolute()
    directory = peers_directory / environment
    interpreter, stamp_path = directory / "bin" / "python", directory / "installed.txt"
    requirements_path = _get_requirements_path(environment)
    requirements = requirements_path.read_text()
    if interpreter.exists() and stamp_path.exists() and stamp_path.read_text() == requirements:
        return interpreter

    print(f"Installing peers in {directory}", file=sys.stderr)
    base_interpreter = os.environ.get("SEPSET_PEERS_PYTHON", f"python{PEER_PYTHON_VERSION}")
    # A pyenv shim runs only if PYENV_VERSION selects its version.
    environment_variables = os.environ | {"PYENV_VERSION": PEER_PYTHON_VERSION}
    create_command = [base_interpreter, "-m", "venv", directory]
    install_command = [interpreter, "-m", "pip", "install", "-qr", requirements_path]
    try:
        subprocess.run(create_command, check=True, env=environment_variables)
        subprocess.run(install_command, check=True, stdout=sys.stderr)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchmarkError(
            f"Failed to install the peers ({error}). They require Python {PEER_PYTHON_VERSION}: "
            "add it to PATH, set SEPSET_PEERS_PYTHON to its path, or pass --no-peers."
        ) from None
    stamp_path.write_text(requirements)
    return interpreter
