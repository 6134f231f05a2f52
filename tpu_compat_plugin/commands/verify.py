"""`tpu-compat verify`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from tpu_compat_plugin.commands.output import report_problems, write_result
from tpu_compat_plugin.commands.progress import Progress
from tpu_compat_plugin.compiler.output import verification_to_json, verification_to_text
from tpu_compat_plugin.compiler.verify import VerifyOptions, verify
from tpu_compat_plugin.errors import InputError
from tpu_compat_plugin.graph.logged import LoggedGraph
from tpu_compat_plugin.readers import read_path
from tpu_compat_plugin.report.json_format import SCHEMA_VERSION, dump, problems_to_json


def run(arguments: Namespace) -> int:
    options = VerifyOptions(arguments.python, arguments.size, dict(arguments.shape), arguments.timeout)
    problems: list[InputError] = []

    def graphs(progress: Progress) -> Iterator[LoggedGraph]:
        for result in read_path(arguments.path):
            if isinstance(result, InputError):
                problems.append(result)
            else:
                progress.activity = f"asking the compiler about {result.run} {result.tag}"
                yield result

    with Progress() as progress:
        results = list(verify(graphs(progress), options))
    problems += [result for result in results if isinstance(result, InputError)]
    verifications = [result for result in results if not isinstance(result, InputError)]
    if arguments.format == "json":
        entries = [verification_to_json(verification) for verification in verifications]
        text = dump({"schema_version": SCHEMA_VERSION, "graphs": entries, "problems": problems_to_json(problems)})
    else:
        text = "\n".join(verification_to_text(verification).rstrip() + "\n" for verification in verifications)
    if verifications or not arguments.output:
        write_result(arguments, text)
    report_problems(problems)
    outcomes = {verification.outcome for verification in verifications}
    return 2 if problems or "no verdict" in outcomes else int("fails" in outcomes)
