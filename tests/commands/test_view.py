"""hst-view's server: its pictures, its commands, and whom it lets in."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import CENTER, MU, OUTPUTS, assert_refused, assert_shows_disc, read_volume, recon, snapshot, write_scan
from viewer import RefusedError, viewing, wait_for

AT = {"slice": 5, "row": 70, "column": 85, "projection": 30}
MUS = MU * np.linspace(1, 2, 16)


def assert_shows(picture, expected):
    """A GPU may take another projector for a cut than for a volume."""
    np.testing.assert_allclose(picture[0], expected, rtol=0, atol=2e-3 * np.ptp(expected))


def refusal(request):
    with pytest.raises(RefusedError) as caught:
        request()
    return caught.value


def test_the_views_are_those_of_hst_recon_whatever_came_before():
    scan = write_scan("scan.h5", MUS)
    phase = {"paganin": 50, "energy": 20, "distance": 0.1, "pixel_size": 2}
    with viewing(scan, *CENTER) as viewer:
        assert_shows_disc(viewer.picture(at=AT)[0][None], MUS[5])
        for settings in {"center": 61}, {"stripes": "wavelet"}, phase, {"tilt": 5}, {"projections": "0:180:2"}, {}:
            flags = [f"--{name.replace('_', '-')}={value}" for name, value in ({"center": 63.5} | settings).items()]
            recon(scan, *flags, "-o", "v.h5", "--overwrite")
            volume = read_volume("v.h5")
            for view, expected in ("slice", volume[5]), ("row", volume[:, 70]), ("column", volume[:, :, 85]):
                assert_shows(viewer.picture(view, AT, **settings), expected)
        recon(scan, "--product", "projections", "-o", "lines.h5")
        lines = read_volume("lines.h5")
        assert_shows(viewer.picture("projection", AT), lines[30])
        assert_shows(viewer.picture("sinogram", AT), lines[:, 5])


def test_a_coarse_slice_is_small_and_the_axis_is_found(scan):
    with viewing(scan) as viewer:
        assert float(dict(viewer.picture()[1]["found"])["center"]) == pytest.approx(63.5, abs=0.1)
        coarse, about = viewer.picture(coarseness=4, center=63.5)
        assert coarse.shape == (32, 32) and about["stepAcross"] == 4 and about["sizes"]["column"] == 128
        assert coarse[18, 20] == pytest.approx(MU, rel=0.03)


def test_a_bad_value_names_its_control_and_harms_nothing(scan):
    with viewing(scan, *CENTER) as viewer:
        for name, value in ("center", "left"), ("bin", 999), ("cutoff", 7), ("paganin", 100), ("shifts", "scan.h5"):
            refused = refusal(lambda: viewer.picture(**{name: value}))  # noqa: B023
            assert refused.status == 422 and json.loads(refused.body)["control"] == name
        for name in "output", "flats", "bad-pixels", "report", "device":
            assert "only when hst-view is started" in str(refusal(lambda: viewer.picture(**{name: "x.h5"})))  # noqa: B023
        for body in "{", "[]", "[" * 9999, '{"view": 3}', '{"view": "slice", "at": {"slice": "a"}}':
            assert refusal(lambda: viewer.send("picture", body)).status in (400, 422)  # noqa: B023
        assert_shows_disc(viewer.picture(at={"slice": 1e30})[0][None])


def test_only_its_own_page_gets_in(scan):
    with viewing(scan) as viewer, viewing(scan) as other:
        assert viewer.url.hostname == "127.0.0.1" and viewer.url.path != other.url.path
        for name, headers, status in [
            ("/", {}, 403),
            (other.url.path, {}, 403),
            ("state", {"Host": "elsewhere.example"}, 421),
            ("state", {"Origin": "http://elsewhere.example"}, 403),
            ("scan.h5", {}, 404),
        ]:
            assert refusal(lambda: viewer.send(name, headers=headers)).status == status  # noqa: B023
        assert refusal(lambda: viewer.send("picture", " " * (5 << 20))).status == 413
        assert b"<html" in viewer.send("", headers={"Host": "localhost:1234", "Origin": "http://localhost:1234"})
        assert_refused("hst-view", scan, "--port", viewer.url.port, saying=["--port 0"])


def test_stale_and_broken_requests_are_dropped(scan):
    def status(center):
        try:
            return viewer.picture(center=center, method="sirt", iterations=20) and 200
        except RefusedError as refused:
            return refused.status

    with viewing(scan, *CENTER) as viewer, ThreadPoolExecutor(8) as clients:
        statuses = set(clients.map(status, range(56, 72)))
        assert {200, 409} <= statuses <= {200, 409, 429}
        with viewer.connect() as connection:
            connection.request("POST", viewer.url.path + "picture", '{"view": "row"}')
        assert_shows_disc(viewer.picture()[0][None])


def test_the_command_the_config_and_the_run_make_one_volume():
    scan = write_scan("it's $(a) scan.h5")
    request = {"settings": {"center": "63", "filter": "hann", "rotate": "-10", "slices": "2:5"}}
    with viewing(scan, "-o", "run.h5") as viewer:
        commands = viewer.ask("commands", request)
        assert list(snapshot()) == [Path(scan)]
        for status in "done", "failed":  # The second would overwrite.
            viewer.ask("run", request)
            assert wait_for(lambda: {viewer.ask("state")["run"]["status"]} - {"running"}) == {status}
    volume = read_volume("run.h5")
    recon(*shlex.split(commands["volume"])[1:], "--overwrite")
    Path("settings.toml").write_text(commands["config"])
    recon(scan, "--config", "settings.toml", "-o", "config.h5")
    assert volume.shape == (3, 128, 128)
    assert np.array_equal(volume, read_volume("run.h5")) and np.array_equal(volume, read_volume("config.h5"))


def test_a_run_can_be_cancelled(scan):
    with viewing(scan, *CENTER) as viewer:
        viewer.ask("run", {"settings": {"method": "sirt", "iterations": "10000"}})
        assert "already" in str(refusal(lambda: viewer.ask("run", {})))
        assert_shows_disc(viewer.picture()[0][None])
        viewer.ask("cancel", {})
        wait_for(lambda: viewer.ask("state")["run"]["status"] == "cancelled")
    assert not Path("scan_rec.h5").exists()


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.parametrize("options", [(), ("--dtype", "uint16", "--range=-0.1:0.1", "--compress", "lossless")])
def test_a_finished_volume(name, options):
    scan = write_scan("scan.h5", MUS)
    recon(scan, *CENTER, "-o", "plain.h5")
    recon(scan, *CENTER, "-o", name, *OUTPUTS[name], *options)
    volume = read_volume("plain.h5")
    with viewing(name) as viewer:
        assert viewer.ask("state")["kind"] == "volume"
        for view, expected in ("slice", volume[5]), ("row", volume[:, 70]), ("column", volume[:, :, 85]):
            assert_shows(viewer.picture(view, AT), expected)
        assert refusal(lambda: viewer.ask("run", {})).status == 422


def test_a_wrong_call_ends_at_once(scan):
    h5py.File("empty.h5", "w").close()
    assert_refused("hst-view", "none.h5", saying=["none.h5"])
    assert_refused("hst-view", "empty.h5", saying=["empty.h5"])
    assert_refused("hst-view", scan, "--bin", 999, saying=["--bin"])
    assert_refused("hst-view", scan, "--sweep", "center=60:66:1", saying=["--sweep"])
