"""The table files: one row a line, a key, a tab, then text that is parsed only when it is asked for."""

from __future__ import annotations

from pathlib import Path

DATA = Path(__file__).with_name("data")
# In a file of differences, this row says that the version lacks the key.
ABSENT = "-"


def read_rows(path: Path) -> dict[str, str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t", 1) for line in lines if not line.startswith("#"))


def version_key(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def stored_versions(directory: Path) -> tuple[str, ...]:
    """Oldest first."""
    return tuple(sorted((path.stem for path in directory.glob("*.tsv")), key=version_key))


def read_version(directory: Path, version: str) -> dict[str, str]:
    """The newest version is stored whole, and each other as its differences from the next newer one."""
    versions = stored_versions(directory)
    rows: dict[str, str] = {}
    for step in reversed(versions[versions.index(version) :]):
        rows.update(read_rows(directory / f"{step}.tsv"))
    return {key: row for key, row in rows.items() if row != ABSENT}
