import io
import json
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from kohonet.errors import ModelFileError
from kohonet.storage import model_file
from kohonet.storage.model_file import read_model_file, write_model_file

LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=12,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "model.kohonet"


def write(path, value):
    write_model_file(path, value, lambda value: None, lambda record: record)


def read(path):
    return read_model_file(path, lambda record: record)


def round_trip(path, value):
    write(path, value)
    return read(path)


def craft(path, model, members=(), version=1, compression=zipfile.ZIP_DEFLATED):
    """A model file whose manifest holds the given JSON text."""
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("manifest.json", f'{{"format": "kohonet-model", "version": {version}, "model": {model}}}')
        for name, data in dict(members).items():
            archive.writestr(name, data)
    return path


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array, allow_pickle=True)
    return file.getvalue()


@given(VALUES)
def test_plain_values_come_back_with_their_types(path, value):
    assert repr(round_trip(path, value)) == repr(value)


@given(arrays.arrays(arrays.scalar_dtypes() | arrays.unicode_string_dtypes(), arrays.array_shapes(min_side=0)))
def test_arrays_come_back_writable_in_native_order(path, array):
    if array.dtype.kind == "c":
        array = array.real
    loaded = round_trip(path, array.T)
    np.testing.assert_array_equal(loaded, array.T)
    assert loaded.dtype == array.dtype.newbyteorder("=")
    assert loaded.flags.c_contiguous
    assert loaded.flags.writeable


def test_labels_in_an_object_array_come_back(path):
    loaded = round_trip(path, np.array(["é", "b", 3], dtype=object))
    assert (loaded.dtype, loaded.tolist()) == (object, ["é", "b", 3])


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937, np.random.Philox, np.random.SFC64])
@pytest.mark.parametrize("kind", [np.random.Generator, np.random.RandomState])
def test_a_generator_carries_on_where_it_was(path, kind, bits):
    random = kind(bits(1))
    random.standard_normal(3)
    np.testing.assert_array_equal(round_trip(path, random).standard_normal(5), random.standard_normal(5))


def test_a_generator_with_a_wild_position_is_refused(path):
    state = '{"dict": [["bit_generator", "MT19937"], ["state", {"dict": [["key", [1]], ["pos", 99999999]]}]]}'
    with pytest.raises(ModelFileError, match="position is out of range"):
        read(craft(path, f'{{"generator": {state}}}'))


def test_the_file_opens_with_zipfile_json_and_numpy_alone(path):
    write(path, [np.arange(3)])
    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        assert {member.date_time for member in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
    assert manifest == {"format": "kohonet-model", "version": 1, "model": [{"array": "arrays/0.npy"}]}
    assert np.load(path)["arrays/0"].tolist() == [0, 1, 2]


def test_memory_order_does_not_change_the_bytes(path, rng):
    array = rng.random((3, 4))
    write(path, array)
    first = path.read_bytes()
    write(path, np.asfortranarray(array))
    assert path.read_bytes() == first


def test_a_newer_format_says_so(path):
    with pytest.raises(ModelFileError, match=r"newer format \(version 2\).*Upgrade"):
        read(craft(path, '{"from the future": 1}', version=2))


def test_every_flipped_or_missing_byte_is_refused_or_harmless(path):
    value = {"weights": np.arange(6.0), "name": "map"}
    write(path, value)
    whole = path.read_bytes()
    refusals = 0
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert repr(read(path)) == repr(value)
            except ModelFileError:
                refusals += 1
    assert refusals > 1.5 * len(whole)


@pytest.mark.parametrize("depth", [40, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"tuple": [', "]}"), ('["]]\\"]", ', "]")])
def test_deep_nesting_is_refused(path, depth, opening, closing):
    with pytest.raises(ModelFileError, match="nested more than 32"):
        read(craft(path, opening * depth + "1" + closing * depth))


@pytest.mark.parametrize("wrap", [lambda value: [value], lambda value: (value,), lambda value: {"[{" * 200: value}])
def test_the_deepest_nesting_that_is_allowed_comes_back(path, wrap):
    value = float("inf")
    for _ in range(32):
        value = wrap(value)
    assert round_trip(path, value) == value


def test_what_could_not_be_loaded_is_not_saved(path, monkeypatch):
    loop = []
    loop.append(loop)
    with pytest.raises(ModelFileError, match="nested more than 32"):
        write(path, loop)
    monkeypatch.setattr(model_file, "MAX_MANIFEST_BYTES", 100)
    with pytest.raises(ModelFileError, match="Cannot save"):
        write(path, "x" * 100)


def test_a_huge_manifest_is_refused(path):
    with pytest.raises(ModelFileError, match="manifest is larger than the limit"):
        read(craft(path, " " * model_file.MAX_MANIFEST_BYTES + "1"))


def test_a_file_that_unpacks_to_far_more_is_refused(path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_GROWTH_BYTES", 2**20)
    zeros = np.zeros(2**18)
    assert len(round_trip(path, zeros)) == len(zeros)
    with pytest.raises(ModelFileError, match="grow by more than the limit"):
        read(craft(path, '{"array": "a"}', {"a": npy_bytes(zeros)}))


def test_an_entry_that_understates_its_size_is_not_inflated(path):
    whole = bytearray(craft(path, " " * 2**25 + "1").read_bytes())
    struct.pack_into("<I", whole, whole.rindex(b"PK\x01\x02") + 24, 100)
    path.write_bytes(whole)
    tracemalloc.start()
    with pytest.raises(ModelFileError, match="CRC"):
        read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        ('{"array": "a"}', npy_bytes(np.array([print])), "type object"),
        ('{"array": "a"}', npy_bytes(np.zeros(2)).replace(b"(2,), }" + b" " * 11, b"(999999999999,), }"), "size"),
        ('[{"array": "a"}, {"array": "a"}]', npy_bytes(np.zeros(2)), "used twice"),
        ('{"array": "../b"}', b"", "missing"),
        ('{"pickle": "a"}', b"", "no known type"),
    ],
    ids=["pickle", "false shape", "reused", "absent", "unknown type"],
)
def test_bad_members_are_refused(path, model, data, message):
    with pytest.raises(ModelFileError, match=message):
        read(craft(path, model, {"a": data}))


def test_compression_that_cannot_be_bounded_is_refused(path):
    with pytest.raises(ModelFileError, match="other than deflate"):
        read(craft(path, "1", compression=zipfile.ZIP_BZIP2))
