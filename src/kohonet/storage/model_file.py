"""The model file: a zip of a versioned JSON manifest and `.npy` arrays. Nothing in it is run, and all is checked."""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from kohonet.errors import MissingExtraError, ModelFileError
from kohonet.storage.files import PathLike, replacing
from kohonet.storage.manifest import ARRAY_KINDS, Packer, Record, Unpacker, map_records, parse_json
from kohonet.storage.upgrades import newest_version, upgraded

FORMAT = "kohonet-model"
MANIFEST = "manifest.json"
MIB = 2**20
MAX_MANIFEST_BYTES = 16 * MIB
MAX_GROWTH_BYTES = 256 * MIB  # how much larger than the file its unpacked contents may be


def write_model_file(
    path: PathLike, model: Any, to_record: Callable[[Any], Record | None], from_record: Callable[[Record], Any]
) -> None:
    """Write a value, whole or not at all, if it could be read back. Equal values give equal bytes."""
    packer = Packer(to_record)
    manifest = json.dumps({"format": FORMAT, "version": newest_version(), "model": packer.pack(model)}).encode()
    if len(manifest) > MAX_MANIFEST_BYTES:
        raise ModelFileError(
            f"Cannot save this model: its names and settings take more than {MAX_MANIFEST_BYTES // MIB} MiB. "
            "Give long lists of numbers as NumPy arrays."
        )
    try:
        _rebuild(manifest, packer.arrays.__getitem__, from_record)
    except Exception as error:
        raise ModelFileError(
            f"Cannot save this model, as it would not load again ({_cause(error)}). "
            "Undo what was changed since it was fitted, or fit it again."
        ) from error
    with replacing(path) as draft, ZipFile(draft, "w") as archive:
        archive.writestr(_member(MANIFEST), manifest)
        for name, array in packer.arrays.items():
            with archive.open(_member(name), "w", force_zip64=True) as file:
                npy.write_array(file, np.asarray(array, order="C"), version=(1, 0), allow_pickle=False)


def read_model_file(path: PathLike, from_record: Callable[[Record], Any]) -> Any:
    """Read the value that `write_model_file` wrote."""
    with Path(path).open("rb") as file:
        try:
            return _read_archive(file, from_record)
        except MissingExtraError:
            raise
        except ModelFileError as error:
            raise ModelFileError(f"Cannot load {path}: {error}") from None
        except Exception as error:  # zipfile, zlib, json, NumPy and each constructor meet damage in their own way
            raise ModelFileError(
                f"Cannot load {path}: it is damaged or not a kohonet model ({_cause(error)}). "
                "Copy it again, or fit a new one."
            ) from error


def _cause(error: Exception) -> str:
    return (str(error) or type(error).__name__)[:300].rstrip(".")


def _member(name: str) -> ZipInfo:
    """A zip entry that records neither the time nor the operating system."""
    member = ZipInfo(name)
    member.create_system = 3
    member.external_attr = 0o644 << 16
    return member


def _read_archive(file: IO[bytes], from_record: Callable[[Record], Any]) -> Any:
    with ZipFile(file) as archive:
        _check_members(archive, os.fstat(file.fileno()).st_size)
        unread = {member.filename: member for member in archive.infolist()}

        def take_array(name: str) -> NDArray[Any]:
            if name not in unread:
                raise ValueError(f"{name} is missing or is used twice")
            return _read_array(archive, unread.pop(name))

        return _rebuild(_read_manifest(archive), take_array, from_record)


def _check_members(archive: ZipFile, file_size: int) -> None:
    members = archive.infolist()
    if any(member.compress_type not in {ZIP_STORED, ZIP_DEFLATED} for member in members):
        raise ValueError("it is compressed by a method other than deflate")
    if sum(member.file_size for member in members) > file_size + MAX_GROWTH_BYTES:
        raise ModelFileError(f"unpacked, it would grow by more than the limit of {MAX_GROWTH_BYTES // MIB} MiB.")


def _read_manifest(archive: ZipFile) -> bytes:
    size = archive.getinfo(MANIFEST).file_size
    if size > MAX_MANIFEST_BYTES:
        raise ModelFileError(f"its manifest is larger than the limit of {MAX_MANIFEST_BYTES // MIB} MiB.")
    with archive.open(MANIFEST) as file:
        return file.read(size)  # an unbounded read would inflate whatever the entry really holds


def _rebuild(text: bytes, take_array: Callable[[str], NDArray[Any]], from_record: Callable[[Record], Any]) -> Any:
    manifest = parse_json(text)
    if manifest["format"] != FORMAT or type(version := manifest["version"]) is not int or version < 1:
        raise ValueError("its manifest names no known format")
    if version > newest_version():
        raise ModelFileError(
            f"it is in a newer format (version {version}) than this kohonet reads (up to {newest_version()}). "
            "Upgrade kohonet."
        )
    return map_records(from_record, upgraded(Unpacker(take_array).unpack(manifest["model"]), version))


def _read_array(archive: ZipFile, member: ZipInfo) -> NDArray[Any]:
    with archive.open(member) as file:
        if npy.read_magic(file) != (1, 0):
            raise ValueError(f"{member.filename} is not in version 1.0 of the .npy format")
        shape, _, dtype = npy.read_array_header_1_0(file)
        if dtype.kind not in ARRAY_KINDS or dtype.itemsize == 0:
            raise ValueError(f"{member.filename} holds values of type {dtype}")
        if math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise ValueError(f"{member.filename} is not of the size that it states")
        file.seek(0)
        return np.asarray(npy.read_array(file, allow_pickle=False), dtype=dtype.newbyteorder("="), order="C")
