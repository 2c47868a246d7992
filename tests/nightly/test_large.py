"""Sizes at which 32-bit offsets and the texture unit's limits give way. They need 16 GiB of GPU memory."""

from pathlib import Path

import numpy as np
from reference import Setup
from scans import even_angles, reconstruct, save

PLAIN = "--input", "attenuation"


def test_a_slab_of_more_than_2_to_the_31_voxels(projector, assert_close):
    setup = Setup(64, 5856, even_angles(12, 180), 2930.25)
    assert np.prod(setup.shape) > 2**31
    frames = np.random.default_rng(1).uniform(-1, 1, (12, 64, 5856)).astype("f4")
    part = np.s_[0:64:21, 15::40, 15::40]  # With the last voxel.
    options = *setup.options(), *PLAIN, "--projector", projector, "--dtype", "float16"
    got, report = reconstruct(save(frames, setup.angles), *options, part=part)
    # For the output's 11 bits, and for positions of some thousand pixels in single precision.
    assert_close(got, setup.volume(frames, part), report["projector"], extra=5e-4)


def test_a_scan_of_more_than_2_to_the_31_samples(assert_close):
    setup = Setup(1024, 2048, even_angles(1100, 180), 1020.5)
    different = np.random.default_rng(2).integers(1, 256, (13, 1024, 2048), "u1")
    frames = [different[k % 13] for k in range(1100)]
    assert len(frames) * frames[0].size > 2**31
    options = *setup.options(), *PLAIN, "--region", "1000:1040,300:340"
    got, report = reconstruct(save(frames, setup.angles), *options, part=np.s_[0::341, :, :])
    Path("scan.h5").unlink()
    assert_close(got, setup.volume(frames, np.s_[0::341, 1000:1040, 300:340]), report["projector"])


def test_more_projections_than_texture_layers(projector, assert_close):
    # Even at four projections a texel, these are more than 2048 layers.
    setup = Setup(3, 24, even_angles(8400, 360), 11.2)
    frames = np.random.default_rng(3).uniform(-1, 1, (8400, 3, 24)).astype("f4")
    burst = ("--burst", 2048) if projector == "texture" else ()
    got, report = reconstruct(save(frames, setup.angles), *setup.options(), *PLAIN, "--projector", projector, *burst)
    assert_close(got, setup.volume(frames), report["projector"])
