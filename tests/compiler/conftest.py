import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("logs")
    subprocess.run([sys.executable, Path(__file__).parent / "graphs.py", directory], check=True)
    return directory
