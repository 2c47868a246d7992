"""In which order the files of a series count, and where one is lost."""

import os
from pathlib import Path

import numpy as np
import pytest
from discs import HALF_TURN, assert_correct, reported, volume_of
from image_files import (
    FEW,
    TURN,
    VIEWS,
    assert_clean,
    assert_scan_refused,
    samples_in,
    survey,
    write_image,
    write_references,
    write_series,
)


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
