"""Writes hst/_keywords.py, the types of the settings as keywords, from the table in the module that was just built.

Usage: write_keywords.py FOLDER_OF_THE_MODULE
"""

import importlib
import re
import sys
from pathlib import Path

MODULE = '''"""The settings as keywords. The build writes this file from the table of settings."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from ._settings import Path

Parts: TypeAlias = str | int | slice | range | Sequence[Any]


class Settings(TypedDict, total=False):
    """hst-recon's options, with _ for -. Each also takes the option's text, or None for its default."""

{common}

class FileSettings(Settings, total=False):
    """With the options that only files have."""

{for_files}'''


def type_of(name: str, values: str) -> str:
    if name in ("dtype", "device"):
        return "Any" if name == "dtype" else "str"
    if re.fullmatch(r"[a-z|-]+", values):
        return f"Literal{values.split('|')}"
    if name == "compress":
        return "float | str"
    kinds = (
        ["Path"] * ("FILE" in values) + ["float"] * ("|NUMBER" in values) + ["Parts"] * bool(re.search("[:,]", values))
    )
    return " | ".join(kinds) or ("float | str" if values else "bool")


def main(folder: Path) -> None:
    sys.path.insert(0, str(folder))
    lines = {False: "", True: ""}
    for name, values, for_files in importlib.import_module("_native").setting_rows():
        if name != "output":  # It is an argument.
            # Beside arrays, `projections` is the name of one.
            lines[for_files or name == "projections"] += (
                f"    {name.replace('-', '_')}: {type_of(name, values)} | None\n"
            )
    (folder / "_keywords.py").write_text(MODULE.format(common=lines[False], for_files=lines[True]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
