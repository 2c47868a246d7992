"""Zarr 2 and 3, and Blosc with zlib, from their specifications."""

import itertools
import json
import struct
import zlib
from pathlib import Path

import numpy as np


def unblosc(buffer):
    _, _, flags, size, total, block_bytes, stored = struct.unpack_from("<4B3i", buffer)
    assert flags == 0x71 and stored == len(buffer) and total % block_bytes == 0
    blocks = []
    for start in struct.unpack_from(f"<{total // block_bytes}i", buffer, 16):
        (length,) = struct.unpack_from("<i", buffer, start)
        assert length != block_bytes
        shuffled = zlib.decompress(buffer[start + 4 : start + 4 + length])
        blocks.append(np.frombuffer(shuffled, "u1").reshape(size, -1).T.tobytes())
    return b"".join(blocks)


def assembled(shape, piece, dtype, read):
    grid = [-(-size // side) for size, side in zip(shape, piece)]
    padded = np.zeros(np.multiply(grid, piece), dtype)
    for key in itertools.product(*map(range, grid)):
        padded[tuple(slice(k * side, (k + 1) * side) for k, side in zip(key, piece))] = read(key)
    return padded[tuple(map(slice, shape))]


def read_shards(folder):
    meta = json.loads(Path(folder, "zarr.json").read_text())
    shard, sharding = meta["chunk_grid"]["configuration"]["chunk_shape"], meta["codecs"][0]["configuration"]
    chunk, dtype = sharding["chunk_shape"], meta["data_type"]
    counts = np.floor_divide(shard, chunk)
    decode = unblosc if sharding["codecs"][-1]["name"] == "blosc" else bytes

    def read_shard(key):
        content = Path(folder, "c", *map(str, key)).read_bytes()
        index = np.frombuffer(content[-16 * counts.prod() - 4 : -4], "<i8").reshape(*counts, 2)

        def read_chunk(inner):
            start, length = index[inner]
            return 0 if start == -1 else np.frombuffer(decode(content[start : start + length]), dtype).reshape(chunk)

        return assembled(shard, chunk, dtype, read_chunk)

    return assembled(meta["shape"], shard, dtype, read_shard)


def read_zarr_level(folder):
    if Path(folder, "zarr.json").exists():
        return read_shards(folder)
    meta = json.loads(Path(folder, ".zarray").read_text())
    assert (meta["order"], meta["dimension_separator"], meta["filters"]) == ("C", "/", None)
    decode = unblosc if meta["compressor"] else bytes

    def read_chunk(key):
        return np.frombuffer(decode(Path(folder, *map(str, key)).read_bytes()), meta["dtype"]).reshape(meta["chunks"])

    return assembled(meta["shape"], meta["chunks"], meta["dtype"], read_chunk)


def read_attributes(name):
    if Path(name, "zarr.json").exists():
        return json.loads(Path(name, "zarr.json").read_text())["attributes"]
    return json.loads(Path(name, ".zattrs").read_text())
