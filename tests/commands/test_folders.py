"""Folders and patterns of images: which series are projections, flats and darks."""

import os
import resource
import uuid
from pathlib import Path

import numpy as np
import pytest
from discs import HALF_TURN, assert_correct, chords, frames, reported, volume_of, warned
from image_files import (
    DARKS,
    FEW,
    FLATS,
    TURN,
    VIEWS,
    assert_clean,
    assert_scan_refused,
    roles,
    samples_in,
    survey,
    write_image,
    write_references,
    write_series,
)
from support import MU, assert_refused, recon, run

RIPPLE = 1 + 0.1 * np.cos(np.arange(128) / 3)


def drifted(images, progress):
    """Under a beam that has that share of the ripple."""
    beam = 1 + (RIPPLE - 1) * np.reshape(progress, (-1, 1, 1))
    return (100 + (images - 100.0) * beam).round().astype("u2")


DRIFTING = drifted(VIEWS, (HALF_TURN + 0.5) / 180)


def positions(found):
    return [series["position"] for series in found["flat_series"]]


def test_flats_from_before_and_after_follow_the_beam():
    write_series("raw/rod_{:03}.tif", DRIFTING)
    write_series("raw/flat_before_{}.tif", FLATS)
    write_series("raw/flat_after_{}.tif", drifted(FLATS, 1))
    write_series("raw/dark_{}.tif", DARKS)
    assert_correct(volume_of("raw", *TURN))
    assert reported("warnings") == []
    assert_correct(volume_of("raw/rod_*.tif", "--flats", "raw/flat_*", *TURN))
    assert "raw/flat_after_#.tif: 3 files, flats after the scan\n" in run("hst-info", "raw").stdout


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("preflat{}", "postflat{}"),
        ("OB_start/rod_{}", "OB_end/rod_{}"),
        ("rodWhiteInitial{}", "rodWhiteFinal{}"),
        ("BG{}", "BG after{}"),
        ("ref000{}_0000", "ref000{}_0030"),
        ("ff_0{}", "ff_3{}"),
        ("ob_pre_{}", "ob_{}"),
        ("ob_{}", "ob_postscan_{}"),
        ("bg_init_{}", "bg_last_at_home_{}"),
        ("bg_beg/camera_{}", "bg_end/{}"),
    ],
)
def test_names_for_the_two_ends(first, last):
    names = write_series("raw/rod_{:04}.tif", FEW)
    write_series("raw/dc/rod_{}.tif", DARKS)
    early, late = (write_series(f"raw/{form}.tif", FLATS) for form in (first, last))
    found = survey("raw")
    assert_clean(found, names)
    assert positions(found) == [-0.5, 29.5] and sorted(found["files"][30:36]) == sorted(early + late)


@pytest.mark.parametrize("other", ["flat_before_old", "flat_old", "flat_after_corrected", "steel_flat_after"])
def test_flats_with_further_words_need_a_place_of_their_own(other):
    write_series("raw/rod_{}.tif", FEW)
    write_series("raw/steel_{}.tif", FEW)
    write_series("raw/flat_before_{}.tif", FLATS)
    write_series(f"raw/{other}_{{}}.tif", FLATS)
    found = survey("raw/rod_#.tif")
    assert (positions(found), roles(found)[f"raw/{other}_#.tif"]) == ([-0.5], "unused")


def test_a_saved_mean_gives_way_to_its_frames():
    write_series("raw/rod_{}.tif", FEW)
    write_references()
    write_image("raw/flat.tif", FLATS.mean(axis=0, dtype="f4"))
    found = survey("raw")
    assert (found["problems"], found["flats"]) == ([], 3) and "mean of raw/flat_#.tif" in found["warnings"][0]


@pytest.mark.parametrize("form", ["raw/{}_{{}}.tif", "raw/{}/image{{}}.tif"])
def test_flats_and_darks_may_outnumber_the_projections(form):
    names = write_series(form.format("rod"), FEW)
    write_series(form.format("flat"), [FLATS[0]] * 40)
    write_series(form.format("dark"), [DARKS[0]] * 150)
    assert_clean(found := survey("raw"), names)
    assert (found["flats"], found["darks"]) == (40, 150)


def test_one_counter_through_darks_flats_and_projections():
    write_series("raw/{:04}_dark.tif", DARKS)
    write_series("raw/{:04}_flat.tif", drifted(FLATS, [0, 0.5, 1]), [3, 94, 185])
    write_series("raw/{:04}_view.tif", DRIFTING, [*range(4, 94), *range(95, 185)])
    assert_correct(volume_of("raw", *TURN))
    assert (positions(survey("raw")), reported("warnings")) == ([-0.5, 89.5, 179.5], [])
    os.remove("raw/0004_view.tif")
    assert "just before" in survey("raw")["warnings"][0]
    os.remove("raw/0095_view.tif")
    assert_scan_refused("raw", saying=["lacks 1 of its 179", "0096_view.tif"])


def test_ranges_part_files_that_all_have_one_name():
    write_series("raw/tomo{:04}.tif", [*DARKS, *FLATS, *DRIFTING, *drifted(FLATS, 1)], range(1, 190))
    options = "--darks", "raw/tomo*.tif[:3]", "--flats", "raw/tomo*.tif[3:6,-3:]", *TURN
    assert_correct(volume_of("raw/tomo*.tif[6:186]", *options))
    assert reported("warnings") == []
    assert_scan_refused("raw/tomo*.tif[6:190]", saying=["189 files"])
    assert "both as darks and as projections" in survey("raw", *options[:4])["warnings"][-1]
    os.remove("raw/tomo0002.tif")
    assert "tomo0008.tif to tomo0187.tif" in survey("raw/tomo*.tif[6:186]", *options[:4])["warnings"][0]


@pytest.mark.parametrize("other", ["prefiltered/rod_{}", "flat_corrected/rod_{}", "reference_proj_{}", "ref_{}"])
def test_views_of_the_sample_are_no_flats(other):
    write_series("raw/rod_{}.tif", FEW)
    write_series(f"raw/{other}.tif", FEW)
    pattern = f"raw/{other.format('#')}.tif"
    assert_scan_refused("raw", saying=[pattern, "--flats"])
    write_references()
    found = survey("raw")
    assert (found["problems"], found["flats"], roles(found)[pattern]) == ([], 3, "unused")
    assert len(found["warnings"]) == 1 and pattern in found["warnings"][0]


@pytest.mark.parametrize("sample", ["openfoam", "white_oak", "dark_chocolate", "flat_fish", "reference_rod"])
@pytest.mark.parametrize("prefix", ["", "{}_"])
def test_a_sample_may_be_named_like_flats_or_darks(sample, prefix):
    names = write_series(f"raw/{sample}_{{}}.tif", FEW)
    flats = write_series(f"raw/{prefix.format(sample)}white_{{}}.tif", FLATS)
    darks = write_series(f"raw/{prefix.format(sample)}dark_{{}}.tif", DARKS)
    assert_clean(found := survey("raw"), names)
    assert found["files"][30:] == flats + darks


def test_a_sample_may_have_a_word_for_its_whole_name_or_a_place():
    write_series("raw/BG{}.tif", VIEWS)
    write_references()
    assert_correct(volume_of("raw", *TURN))
    assert warned("raw/BG#.tif as the projections")
    write_series("old/post_mortem_{}.tif", FEW)
    write_series("old/post_mortem_flat_{}.tif", FLATS)
    write_series("old/flat_post_{}.tif", FLATS)
    write_series("old/post_mortem_{}deg.tif", FEW[:4], range(0, 360, 90))
    assert (positions(survey("old")), survey("old")["problems"]) == ([-0.5, 29.5], [])


def test_flats_and_darks_must_look_the_part():
    write_series("raw/rod_{}.tif", FEW)
    write_series("raw/flat_{}.tif", DARKS)
    write_series("raw/dark_{}.tif", FLATS)
    flats, darks = survey("raw")["problems"]
    assert "much darker than the projections" in flats and "no darker than the projections" in darks
    found = survey("raw", "--flats", "raw/dark_*", "--darks", "raw/flat_*")
    assert (found["problems"], found["warnings"], roles(found)["raw/dark_#.tif"]) == ([], [], "flats")
    assert "though they are much darker" in survey("raw", "--flats", "raw/flat_*", "--darks", 0)["warnings"][0]


def test_one_bad_frame_or_a_faint_sample_does_not_condemn_the_flats():
    for folder, views in ("raw", FEW), ("faint", frames(MU / 500 * chords(), rows=2)[::6]):
        names = write_series(folder + "/rod_{}.tif", views)
        write_series(folder + "/flat_{}.tif", [views[0], FLATS[0], 0 * FLATS[0], FLATS[0]])
        write_series(folder + "/dark_{}.tif", [FLATS[0], *DARKS])
        assert_clean(survey(folder), names)


def test_flats_that_nothing_tells_apart_are_averaged_if_they_agree():
    write_series("raw/rod_{}.tif", VIEWS)
    write_series("raw/dark_{}.tif", DARKS)
    write_series("raw/flat_{}.tif", FLATS - 400)
    write_series("raw/white_{}.tif", FLATS + 400)
    assert_correct(volume_of("raw", *TURN))
    assert warned("taking their mean")
    write_series("raw/white_{}.tif", 2 * FLATS)
    assert_scan_refused("raw", saying=["they differ", "--flats 'raw/flat_#.tif'"])


@pytest.mark.parametrize(("word", "start"), [("scan", 0), ("scan", 30), ("rod_", 0)])
def test_two_scans_are_refused_with_what_settles_it(word, start):
    one = write_series(f"raw/{word}1_{{:03}}.tif", FEW)
    two = write_series(f"raw/{word}2_{{:03}}.tif", FEW, range(start, start + 30))
    flats = [write_series(f"raw/{word}{k}_flat_{{}}.tif", FLATS) for k in (1, 2)]
    write_series("raw/dark_{}.tif", DARKS)
    assert_scan_refused("raw", saying=["several series", f"'raw/{word}1_#.tif'", f"raw/{word}2_#.tif"])
    listed = roles(survey("raw"))
    assert (listed[f"raw/{word}2_#.tif"], listed["raw/dark_#.tif"]) == ("undecided", "darks")
    found = survey(f"raw/{word}2_#.tif")
    assert (found["problems"], found["files"][:33]) == ([], two + flats[1])
    assert survey(f"raw/{word}?_???.tif[:]")["files"][:60] == one + two


def test_an_option_settles_what_a_series_is():
    names = write_series("raw/rod_{}.tif", FEW)
    write_series("raw/leer_{}.tif", [FLATS[0]] * 20)
    write_series("raw/dark_{}.tif", DARKS)
    assert_scan_refused("raw", saying=["several series", "--flats"])
    assert_clean(survey("raw", "--flats", "./raw/leer_*.tif"), names)


def test_check_views_and_slices_are_left_out_by_name():
    write_series("raw/rod_{:03}.tif", VIEWS)
    write_series("raw/rod_{}deg.tif", VIEWS[::90], [0, 90])
    write_series("raw/slices/slice_{}.tif", np.zeros((200, 3, 3), "f4"))
    write_references()
    assert_correct(volume_of("raw", *TURN))
    assert warned("raw/rod_#deg.tif") and warned("raw/slices/slice_#.tif")


def test_numbers_stand_for_flats_and_darks():
    write_image("stack.tif", VIEWS)
    assert_correct(volume_of("stack.tif", "--flats", "1e4", "--darks", 100, *TURN))
    assert_refused("hst-recon", "stack.tif", "--flats", 0, *TURN, saying=["--flats", "above 0"], status=2)
    os.rename(write_image("flat.tif", FLATS), "500")
    assert survey("stack.tif", "--flats", 500)["flats"] == 3


@pytest.mark.parametrize(
    ("pattern", "output"),
    [("a [1]/tomo_*.tif", "tomo"), ("a [1]/*.tif", "a"), ("a*/t?mo_#.tif[0:30]", "tmo_0-30"), ("a [1]", "a [1]")],
)
def test_the_output_is_named_after_a_pattern(pattern, output):
    write_series("a [1]/tomo_{}.tif", FEW)
    recon(pattern, "--flats", 10000, *TURN)
    assert Path(f"{output}_rec.h5").exists()


def test_a_name_that_exists_is_no_pattern():
    write_image("a1.tif", FLATS)
    assert survey(write_image("a[1].tif", FEW))["projections"] == 30
    assert_scan_refused("b*.tif", saying=["b*.tif", "no file matches"])


def test_image_commands_take_patterns():
    write_series("raw/rod_{}.edf", FEW)
    write_references(ending="edf")
    assert np.array_equal(samples_in("raw/rod_*[10:20]")[0], FEW[10:20])
    assert "raw/dark_#.edf is named as darks" in samples_in("raw")[1]


def test_a_folder_of_other_files_says_what_it_has():
    Path("raw").mkdir()
    Path("raw/rod_1.cbf").touch()
    assert_scan_refused("raw", saying=["without TIFF, EDF or FITS", ".cbf"])


def limited(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


def test_thousands_of_unrelated_names_are_refused_in_few_words():
    rng, first = np.random.default_rng(5), write_image("raw/first.tif", FEW[0])
    for _ in range(4000):
        os.link(first, f"raw/{uuid.UUID(bytes=rng.bytes(16))}.tif")
    # Comparing each name with each other would take minutes.
    done = recon("raw", *TURN, status=1, **limited(resource.RLIMIT_CPU, 30))
    assert "several series" in done.stderr and len(done.stderr) < 1000


def test_few_open_files_are_enough_and_too_few_are_named():
    write_series("raw/rod_{}.tif", VIEWS)
    write_series("raw/flat_{}.tif", [FLATS[0]] * 37, range(0, 181, 5))
    write_series("raw/dark_{}.tif", DARKS)
    info = "hst-info", "raw", "--device", "cpu"  # A GPU's driver needs files of its own.
    outcomes = [run(*info, status=(0, 1, 127), **limited(resource.RLIMIT_NOFILE, n)) for n in range(4, 9)]
    texts = [done.stdout + done.stderr for done in outcomes]
    assert any("Too many open files" in text for text in texts)
    assert not any(word in text for text in texts for word in ("damaged", "lacks", "leaving out"))
    options = *TURN, "--device", "cpu", "--threads", 4
    recon("raw", "-o", "few.h5", *options, **limited(resource.RLIMIT_NOFILE, 24))
    assert_correct(volume_of("raw", *options))
    assert np.array_equal(samples_in("few.h5::/entry/data/data")[0], samples_in("out.h5::/entry/data/data")[0])
