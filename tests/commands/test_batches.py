"""A table of scans going in, and a summary coming out."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support import assert_refused, assert_shows_disc, read_record, read_volume, recon, snapshot, write_scan


def read_summary(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "text",
    [
        b'scan,center,region\na.h5,63.5,\n"b, c.h5",,"0:100,8:40"\n',
        "\ufeffScan;Center;region;\r\na.h5;63,5;;\r\n\r\nb, c.h5;;0:100,8:40;\r\n;;;\r\n".encode(),
        b'sep=;\nScans of a 3" rod\nnotes;bin;scan;center;region\ngood;1.0;a.h5;63.50\n;;b, c.h5;;0:100,8:40',
        "# Tuesday\ncenter\t--region\tscan\n63.5\t\ta.h5\n\t0:100,8:40\tb, c.h5".encode("utf-16"),
    ],
)
def test_each_row_has_its_own_options_and_folders_are_made(text):
    write_scan("a.h5"), write_scan("b, c.h5")
    Path("scans.csv").write_bytes(text)
    call = "--table", "scans.csv", "--center", 60, "-o", "out/{scan}/v.h5"
    before = snapshot()
    assert "out/a/v.h5" in recon(*call, "--dry-run").stdout and snapshot() == before
    recon(*call)
    assert_shows_disc(read_volume("out/a/v.h5"))
    assert read_volume("out/b, c/v.h5").shape == (16, 100, 32)
    assert read_record("out/b, c/v.h5")["settings"]["center"] == "60"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("scan,centre\nscan.h5,3\n", ["line 1", "centre"]),
        ("center\n3\n", ["column named scan"]),
        ("scan,center\nscan.h5,63\nscan.h5,left\n", ["line 3", "left"]),
        ("scan,region\nscan.h5,0:9,0:9\n", ["line 2", "quotes"]),
        ('scan\n"scan.h5\n', ["never closed"]),
        ("scan,center\nscan.h5,63\nscan.h5,64\n", ["scan_rec.h5"]),
        ("scan,device\nscan.h5,cpu\n", ["whole call"]),
    ],
)
def test_a_bad_table_is_refused_before_any_work(scan, text, words):
    Path("scans.csv").write_text(text)
    assert_refused("hst-recon", "--table", "scans.csv", saying=words)


def test_the_summary_has_every_scan_and_no_formula():
    names = ["=1+1.h5", '@"a",b.h5', "+few.h5"]
    write_scan(names[0]), Path(names[1]).write_text("no scan"), write_scan(names[2])
    Path("scans.csv").write_text("scan,projections,center\n+few.h5,0:120,63\n")
    recon(*names, "--table", "scans.csv", "--summary", "logs/done.csv", status=1)
    rows = {row["scan"]: row for row in read_summary("logs/done.csv")}
    clean, broken, few = (rows["'" + name] for name in names)
    assert [row["status"] for row in (clean, broken, few)] == ["done", "failed", "done"]
    assert np.isclose(float(clean["center"]), 63.5, atol=0.1) and clean["warnings"] == "0"
    assert int(few["warnings"]) > 0 and "degrees" in few["messages"] and float(few["seconds"]) >= 0
    assert names[1] in broken["messages"]
    assert not any(cell.startswith(tuple("=+-@")) for row in rows.values() for cell in row.values())
    assert_refused("hst-recon", names[0], "--summary", "scans.csv", saying=["no summary of hst's"])
