import pytest
from typer.testing import CliRunner

from sepset.cli.main import app


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    """Return a function that runs a command in this process, in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)
