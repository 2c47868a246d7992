"""Copies the licences of all that an unpacked, repaired wheel holds into it, from the environment that it was built in.

Usage: add_licences.py FOLDER_OF_THE_WHEEL
"""

import json
import re
import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

# These are headers or static libraries, GCC's libstdc++ among them, so no file of the wheel shows them.
COMPILED_IN = """cli11 cpp-httplib cuda-cccl_linux-64 cuda-cudart-static_linux-64 cuda-nvtx-dev eigen fmt
    gcc_impl_linux-64 nlohmann_json tomlplusplus""".split()


def owner_of(library: Path, packages: dict[str, Any]) -> str:
    original = "lib/" + re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)  # auditwheel adds a hash to each name.
    for name, package in packages.items():
        if original in package["files"]:
            return name
    sys.exit(f"error: {library.name} comes from no package of {sys.prefix}, so its licence is unknown")


def licences_of(package: Any) -> Path:
    if package["name"] == "gcc_impl_linux-64":
        return Path(sys.prefix, "share/licenses/gcc")
    return Path(package["extracted_package_dir"], "info/licenses")


def main(wheel: Path) -> None:
    records = (json.loads(path.read_bytes()) for path in Path(sys.prefix, "conda-meta").glob("*.json"))
    packages = {record["name"]: record for record in records}
    folder = next(wheel.glob("*.dist-info")) / "licenses" / "libraries"
    lines = ["The libraries in this wheel. The recipe of each conda-forge package names its source.", ""]
    for name in sorted({*COMPILED_IN, *(owner_of(library, packages) for library in wheel.glob("hst.libs/*"))}):
        package = packages[name]
        shutil.copytree(licences_of(package), folder / name)
        lines.append(f"{name} {package['version']} (conda-forge, build {package['build']}): {package['license']}")
    nanobind = distribution("nanobind")
    (folder / "nanobind").mkdir()
    for file in nanobind.files or []:
        if file.name == "LICENSE":
            shutil.copy(str(file.locate()), folder / "nanobind")
    lines.append(f"nanobind {nanobind.version} (PyPI): BSD-3-Clause")
    (folder / "README.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
