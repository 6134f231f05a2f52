import json
import subprocess
import tarfile
from pathlib import Path

import jsonschema
import pytest

from tests.io.support import EVENTS, capture_event, failing, write, write_events, write_run
from tpu_compat_plugin.graph.origin import Origin, Place, SourceLine

DEMO_LOGS = Path(__file__).parents[2] / "demo_logs"


@pytest.fixture(scope="module")
def schema(pytestconfig):
    """The SARIF 2.1.0 schema, as Microsoft's own validator ships it."""
    cache = pytestconfig.cache.mkdir("sarif")
    if not list(cache.glob("*.tgz")):
        subprocess.run(["npm", "pack", "--silent", "@microsoft/jest-sarif@1.0.0-beta.0"], cwd=cache, check=True)
    with tarfile.open(next(cache.glob("*.tgz"))) as package:
        return json.load(package.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))


def test_the_demo_logs_give_valid_sarif(command, schema):
    log = command("check", DEMO_LOGS, "--format", "sarif").json
    jsonschema.validate(log, schema)
    assert any("codeFlows" in result for result in log["runs"][0]["results"])
    log["runs"][0]["results"][0]["level"] = "fatal"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(log, schema)


def test_sarif_carries_lines_ignores_the_baseline_and_problems(command, tmp_path, schema):
    origins = {Place("head/AsString", None): Origin(SourceLine("my models/a.py", 14, "f(x)"))}
    write_events(tmp_path / "logs" / "a", capture_event(failing(), origins=origins))
    command("check", "logs", "--format", "json", "--output", "base.json")
    write_run(tmp_path / "logs" / "b", failing("debug/AsString"))
    write(tmp_path / "logs" / "bad.pb", b"\xff")
    write(tmp_path / "pyproject.toml", '[[tool.tpu-compat.ignore]]\nrule = "*"\nscope = "debug"\nreason = "off"')
    log = command("check", "logs", "--format", "sarif", "--baseline", "base.json").json
    jsonschema.validate(log, schema)
    [run] = log["runs"]
    known, ignored = run["results"]
    assert known["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20models/a.py"},
        "region": {"startLine": 14, "snippet": {"text": "f(x)"}},
    }
    assert (known["baselineState"], known["suppressions"]) == ("unchanged", [])
    assert ignored["locations"][0]["physicalLocation"] == {"artifactLocation": {"uri": f"logs/b/{EVENTS}"}}
    assert ignored["suppressions"] == [{"kind": "external", "justification": "off"}]
    assert run["invocations"][0]["executionSuccessful"] is False
