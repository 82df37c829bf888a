"""Python values as JSON and back. What JSON lacks becomes an object with one key, which names the type."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohonet.errors import ModelFileError
from kohonet.foreign import in_memory

MAX_DEPTH = 32
ARRAY_KINDS = "biufSUMm"  # booleans, numbers, strings and times; never objects or records

_TOO_DEEP = f"its manifest is nested more than {MAX_DEPTH} levels deep"
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


@dataclass(frozen=True)
class Record:
    """An object as plain data: the name of its class, its constructor's arguments, and what it has learned."""

    name: str
    parameters: dict[str, Any]
    state: dict[str, Any]


def map_records(function: Callable[[Record], Any], value: Any) -> Any:
    """A copy of an unpacked value with the function applied to each record in it, the inner ones first."""
    match value:
        case Record(name, parameters, state):
            return function(Record(name, map_records(function, parameters), map_records(function, state)))
        case dict():
            return {key: map_records(function, item) for key, item in value.items()}
        case list() | tuple():
            return type(value)(map_records(function, item) for item in value)
    return value


def parse_json(text: bytes) -> Any:
    """Depth is checked first, as the parser could overflow its stack."""
    marks = np.frombuffer(_JSON_STRING.sub(b"", text), np.uint8)
    steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
    if steps.cumsum(dtype=np.int32).max(initial=0) > 3 * (MAX_DEPTH + 1):  # a level takes up to three brackets
        raise ValueError(_TOO_DEEP)
    return json.loads(text.decode())


@dataclass
class Packer:
    """Turns a value into JSON, and sets its arrays aside. `to_record` answers None for what it does not know."""

    to_record: Callable[[Any], Record | None]
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    def pack(self, value: Any, place: tuple[str, ...] = ()) -> Any:
        if len(place) > MAX_DEPTH:
            raise ModelFileError(f"Cannot save {_describe(place)}: it is nested more than {MAX_DEPTH} levels deep.")
        match value:
            case None | bool() | int() | str():
                return value
            case float() | np.floating():
                return float(value) if math.isfinite(value) else {"float": str(value)}
            case np.integer() | np.bool_():
                return value.item()
            case tuple():
                return {"tuple": self._pack_each(value, place)}
            case list() | range():
                return self._pack_each(value, place)
            case set() | frozenset():
                return {"set": self._pack_each(sorted(value, key=repr), place)}
            case Mapping():
                return {"dict": [self._pack_each(pair, place) for pair in value.items()]}
            case np.random.Generator():
                return {"generator": self.pack(value.bit_generator.state, (*place, ""))}
            case np.random.RandomState():
                return {"random_state": self.pack(value.get_state(legacy=False), (*place, ""))}
            case _ if hasattr(value, "__array__"):
                return self._pack_array(np.asarray(in_memory(value)), place)
        return self._pack_object(value, place)

    def _pack_each(self, values: Sequence[Any], place: tuple[str, ...]) -> list[Any]:
        return [self.pack(value, (*place, "")) for value in values]

    def _pack_array(self, array: NDArray[Any], place: tuple[str, ...]) -> dict[str, Any]:
        if array.dtype.kind not in ARRAY_KINDS:
            return {"objects": self.pack(array.tolist(), (*place, ""))}
        name = f"arrays/{len(self.arrays)}.npy"
        self.arrays[name] = array
        return {"array": name}

    def _pack_object(self, value: Any, place: tuple[str, ...]) -> dict[str, Any]:
        record = self.to_record(value)
        if record is None:
            raise ModelFileError(_refusal(value, place))
        parameters, state = (
            {name: self.pack(item, (*place, name)) for name, item in group.items()}
            for group in (record.parameters, record.state)
        )
        return {"class": record.name, "parameters": parameters, "state": state}


@dataclass
class Unpacker:
    """Turns JSON back into the value that was packed, with a `Record` for each object."""

    take_array: Callable[[str], NDArray[Any]]

    def unpack(self, node: Any, depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        match node:
            case None | bool() | int() | float() | str():
                return node
            case list():
                return self._unpack_each(node, depth)
            case {"float": "nan" | "inf" | "-inf" as text}:
                return float(text)
            case {"tuple": list(items)}:
                return tuple(self._unpack_each(items, depth))
            case {"set": list(items)}:
                return set(self._unpack_each(items, depth))
            case {"dict": list(pairs)}:
                return dict(self._unpack_each(pair, depth) for pair in pairs)
            case {"generator": state}:
                return np.random.Generator(_bit_generator(self.unpack(state, depth + 1)))
            case {"random_state": state}:
                return _random_state(self.unpack(state, depth + 1))
            case {"array": str(name)}:
                return self.take_array(name)
            case {"objects": items}:
                return np.array(self.unpack(items, depth + 1), dtype=object)
            case {"class": str(name), "parameters": dict(parameters), "state": dict(state)}:
                groups = [dict(zip(g, self._unpack_each(g.values(), depth), strict=True)) for g in (parameters, state)]
                return Record(name, *groups)
        raise ValueError("its manifest holds a value of no known type")

    def _unpack_each(self, nodes: Any, depth: int) -> list[Any]:
        return [self.unpack(node, depth + 1) for node in nodes]


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    kinds = (np.random.PCG64, np.random.PCG64DXSM, np.random.MT19937, np.random.Philox, np.random.SFC64)
    bits: Any = {kind.__name__: kind for kind in kinds}[state["bit_generator"]](0)
    # NumPy uses these positions as indices into its buffers, unchecked.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("a random generator's position is out of range")
    bits.state = state
    return bits


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    random = np.random.RandomState(_bit_generator(state))
    random.set_state(state)
    return random


def _describe(place: tuple[str, ...]) -> str:
    return ".".join(filter(None, place))


def _refusal(value: Any, place: tuple[str, ...]) -> str:
    kind = getattr(value, "__qualname__", type(value).__qualname__)
    if not place:
        return f"Cannot save a {kind}: a model file holds one of kohonet's own estimators."
    return (
        f"Cannot save {_describe(place)}={kind}: a model file holds data, never code or foreign objects. "
        "Replace it through set_params with a name, a number or one of kohonet's schedules; predictions do not need it."
    )
