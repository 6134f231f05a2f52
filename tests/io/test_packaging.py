"""Installs the project as users do: outside the checkout, into a venv without TensorFlow."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.serving import tensorboard, verdicts
from tests.io.support import failing, write_run

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}


def run(*command, status=0, env=ENVIRONMENT, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env, **options)
    assert done.returncode == status, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a clone of the work tree would hold, so nothing that is built."""
    directory = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Snapshot"]):
        run("git", *identity, *arguments, cwd=directory)
    return directory


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    directory = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", directory)
    return directory / "bin"


def without_node(venv):
    return ENVIRONMENT | {"PATH": str(venv)}


def install_and_use(venv, requirement, directory):
    run(venv / "pip", "uninstall", "--yes", "tpu-compat")
    run(venv / "pip", "install", "--no-compile", requirement)
    assert "No module named" in run(venv / "python", "-c", "import tensorflow", status=1)
    write_run(directory / "logs", failing())
    check = (venv / "tpu-compat", "check", "logs", "--format")
    assert json.loads(run(*check, "json", status=1, cwd=directory))["graphs"][0]["verdict"] == "fails"
    assert len(run(*check, "html", status=1, cwd=directory)) > 50_000
    with tensorboard(venv / "python", "--logdir", "logs", cwd=directory, env=ENVIRONMENT) as served:
        assert verdicts(served.settled()) == {(".", "graph"): "fails"}
        assert served.get("graph")["findings"][0]["rule"] == "no-kernel"
        assert len(served.fetch("data/plugin/tpu_compat/index.js")) > 50_000


def test_a_wheel_built_from_the_sdist_without_node(repository, venv, tmp_path):
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, repository)
    run(venv / "pip", "wheel", "--no-deps", *tmp_path.glob("*.tar.gz"), cwd=tmp_path, env=without_node(venv))
    install_and_use(venv, next(tmp_path.glob("*.whl")), tmp_path)


def test_a_git_url(repository, venv, tmp_path):
    install_and_use(venv, f"git+{repository.as_uri()}", tmp_path)


def test_a_checkout_says_plainly_that_it_needs_node(repository, venv):
    output = run(sys.executable, "setup.py", "build_py", status=1, cwd=repository, env=without_node(venv))
    assert "needs Node.js" in output
    assert "Traceback" not in output
