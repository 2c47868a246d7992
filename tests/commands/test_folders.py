"""Folders and patterns of images: which series are what, and in which order their files count."""

import os
import resource
import uuid
from pathlib import Path

import numpy as np
import pytest
from discs import HALF_TURN, assert_correct, chords, frames, reported, volume_of, warned
from image_files import (
    DARKS,
    FLATS,
    TURN,
    VIEWS,
    roles,
    samples_in,
    survey,
    write_image,
    write_references,
    write_series,
)
from support import MU, assert_refused, recon, run

FEW = VIEWS[::6]
RIPPLE = 1 + 0.1 * np.cos(np.arange(128) / 3)


def drifted(images, progress):
    """Under a beam that has that share of the ripple."""
    beam = 1 + (RIPPLE - 1) * np.reshape(progress, (-1, 1, 1))
    return (100 + (images - 100.0) * beam).round().astype("u2")


DRIFTING = drifted(VIEWS, (HALF_TURN + 0.5) / 180)


def positions(found):
    return [series["position"] for series in found["flat_series"]]


def assert_clean(found, projections):
    assert (found["problems"], found["warnings"]) == ([], [])
    assert found["files"][: found["projections"]] == projections


def assert_scan_refused(*arguments, saying):
    assert_refused("hst-recon", *arguments, *TURN, saying=saying, status=1)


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


@pytest.mark.parametrize(
    ("form", "step"), [("p_{:03}_20keV", 1), ("c0_t{}_z0", 1), ("run1.{:04}", 1), ("p{}", 10), ("at_{:g}deg", 0.75)]
)
def test_a_gap_is_seen_wherever_the_counter_stands(form, step):
    names = write_series(f"raw/{form}.tif", FEW, step * np.arange(30))
    write_references()
    assert_clean(survey("raw"), names)
    os.remove(names[7])
    assert_scan_refused("raw", saying=["lacks 1 of its 30", Path(names[8]).name])
    assert survey("raw", "--skip-missing")["angles"]["last"] == 174
    assert "gaps" in samples_in(f"raw/{form[0]}*")[1]


def test_named_angles_may_leave_out_a_wedge():
    angles = [*range(-60, -20, 2), *range(0, 20, 2)]
    names = write_series("raw/rod_{}.tif", FEW, angles)
    write_references()
    np.savetxt("angles.txt", angles)
    assert_clean(survey("raw", "--angles", "angles.txt"), names)


def test_the_counter_orders_the_files_and_not_the_angle():
    order = np.arange(180) * 67 % 180
    write_series("raw/rod_{}.tif", VIEWS[order], [f"{angle - 90:.1f}_{k}" for k, angle in enumerate(order)])
    write_references()
    np.savetxt("angles.txt", order)
    assert_correct(volume_of("raw", "--angles", "angles.txt", "--center", 63.5))
    assert reported("warnings") == []


def test_two_numbers_that_both_count_are_settled_by_a_mark():
    names = write_series("raw/rod_{}.tif", FEW, [f"{k * 7 % 30}_{k}" for k in range(30)])
    write_references()
    assert_scan_refused("raw", saying=["different orders", "'raw/rod_*_#.tif'"])
    assert_clean(survey("raw/rod_*_#.tif"), names)
    write_series("padded/rod_{}.tif", FEW, [f"{k * 7 % 30:02}_{k}" for k in range(30)])
    assert "different orders" in survey("padded")["warnings"][0]


@pytest.mark.parametrize("point", "._p,")
def test_angles_with_any_decimal_point(point):
    names = write_series("raw/rod_{}.tif", FEW, [f"{0.25 * k:.2f}".replace(".", point) for k in range(30)])
    write_references()
    assert_clean(survey("raw"), names)
    os.remove(names[9])
    assert_scan_refused("raw", saying=["lacks 1 of its 30"])


def test_several_exposures_at_each_angle_are_joined_on_request():
    names = write_series("raw/rod_{}.tif", FEW, [f"{k // 3}_{k % 3}" for k in range(30)])
    write_references()
    assert_scan_refused("raw", saying=["several series", "'raw/rod_*_*.tif[:]'"])
    assert_clean(survey("raw/rod_*_*.tif[:]"), names)


def test_a_short_count_after_a_long_one_numbers_the_exposures():
    names = write_series("raw/rod_{}.tif", np.repeat(VIEWS, 3, 0), [f"{k // 3}_{k % 3 + 1}" for k in range(540)])
    write_references()
    assert_correct(volume_of("raw", *TURN))
    assert (reported("warnings"), survey("raw")["angles"]["last"]) == ([], 179)
    np.savetxt("angles.txt", HALF_TURN)
    assert_clean(survey("raw", "--angles", "angles.txt"), names)
    for lost in 0, 100, 200:
        os.remove(names[lost])
    assert_scan_refused("raw", saying=["lacks 3 of its 540"])


@pytest.mark.parametrize("form", ["{n}_z{part}", "{part}_{n}", "{n}_{part}keV"])
def test_other_short_counts_part_the_series(form):
    write_series("raw/rod_{}.tif", [*FEW, *FEW], [form.format(n=k % 30, part=k // 30) for k in range(60)])
    write_references()
    assert_scan_refused("raw", saying=["several series"])


@pytest.mark.parametrize("step", [1, 4])
@pytest.mark.parametrize("form", ["{epoch}_{n:03}", "{n:03}_{epoch}", "{n:03}_14{m:02}{s:02}", "14-{m:02}-{s:02}_{n}"])
def test_a_time_stamp_does_not_hide_a_restart(form, step):
    stamps = [
        form.format(epoch=1_800_000_000 + k * step, m=k * step // 60, s=k * step % 60, n=k % 30) for k in range(60)
    ]
    write_references()
    names = write_series("raw/rod_{}.tif", FEW, stamps)
    assert_clean(survey("raw"), names)
    write_series("raw/rod_{}.tif", FEW, stamps[30:])
    assert_scan_refused("raw", saying=["several series"])


@pytest.mark.parametrize(("first", "is_named"), [(7, True), (20250131, False)])
def test_a_number_that_changes_under_a_running_counter_is_named(first, is_named):
    write_series("raw/rod_{}.tif", [*FEW, *FEW], [f"{first + k // 30}_{k:03}" for k in range(60)])
    write_references()
    assert ["several series" in warning for warning in survey("raw")["warnings"]] == ([True] if is_named else [])


def test_times_of_day_are_in_order_and_have_no_gaps():
    for folder, form in ("fields", "{:02}-{:02}-{:02}"), ("joined", "{:02}{:02}{:02}"):
        times = [form.format(t // 3600, t // 60 % 60, t % 60) for t in range(39530, 39680, 5)]
        names = write_series(folder + "/rod_{}.tif", FEW, times)
        write_references(folder)
        assert_clean(survey(folder), names)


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


@pytest.mark.parametrize("later", ["rec@{:04}.tif", "rec_{}.tif", "rec@{:04}.edf"])
def test_a_series_that_rolls_over_into_further_files(later):
    write_image("raw/rec" + Path(later).suffix, VIEWS[:80])
    names = write_series("raw/" + later, [VIEWS[80:160], VIEWS[160:179], VIEWS[179]], [1, 2, 3])
    write_references()
    assert_correct(volume_of("raw", *TURN))
    assert reported("warnings") == []
    os.remove(names[0])
    assert_scan_refused("raw", "--skip-missing", saying=["lacks a file", Path(names[1]).name])


@pytest.mark.parametrize(
    ("form", "parts"), [("from{0}", 4), ("{0:03}to{1:03}", 4), ("{0:03}to{1:03}", 3), ("to{1}", 4)]
)
def test_stacks_that_are_named_by_their_frames_show_a_lost_one(form, parts):
    labels = [form.format(7 * k, 7 * k + 6) for k in range(parts)]
    names = write_series("raw/rod_{}.tif", FEW[:28].reshape(4, 7, 2, 128), labels)
    write_references()
    found = survey("raw")
    assert (found["projections"], found["problems"], found["warnings"]) == (7 * parts, [], [])
    os.remove(names[1])
    assert_scan_refused("raw", saying=["lacks a file", Path(names[2]).name])


def test_a_lost_first_file_of_a_camera_that_rolls_over():
    write_series("raw/rod@{:04}.tif", [FEW, FEW], [1, 2])
    write_references()
    assert_scan_refused("raw", saying=["lacks a file", "'raw/rod@#.tif[:]'"])
    assert survey("raw/rod@#.tif[:]")["problems"] == []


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
    outcomes = [run("hst-info", "raw", status=(0, 1, 127), **limited(resource.RLIMIT_NOFILE, n)) for n in range(4, 9)]
    texts = [done.stdout + done.stderr for done in outcomes]
    assert any("Too many open files" in text for text in texts)
    assert not any(word in text for text in texts for word in ("damaged", "lacks", "leaving out"))
    options = *TURN, "--device", "cpu", "--threads", 4
    recon("raw", "-o", "few.h5", *options, **limited(resource.RLIMIT_NOFILE, 24))
    assert_correct(volume_of("raw", *options))
    assert np.array_equal(samples_in("few.h5::/entry/data/data")[0], samples_in("out.h5::/entry/data/data")[0])
