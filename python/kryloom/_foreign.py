"""Other libraries' arrays: where their entries lie, and making more of their kind."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _dlpack
from ._library import DType, Handle, call, check_keeps_kind, ffi, floating, lib


@dataclass
class Memory:
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in bytes; None for C's order
    dtype: DType
    is_read_only: bool
    on_gpu: bool
    keeps: object
    stream: int | None = None  # on which its entries are being written

    @property
    def pointer(self) -> Handle:
        return ffi.cast("void *", self.address)

    def column_stride(self) -> int | None:
        """In entries, if it has columns without gaps inside them, as the library needs."""
        size, rows = self.dtype.itemsize, self.shape[0]
        columns = self.shape[1] if len(self.shape) > 1 else 1
        strides = self.strides or (columns * size, size)
        if rows == 0:
            return 0
        if self.address % size or (rows > 1 and strides[0] != size):
            return None
        if columns == 1:
            return rows
        return strides[1] // size if strides[1] % size == 0 and strides[1] >= rows * size else None

    def follow_producer(self, context: Handle) -> None:
        if self.stream is not None:
            call(lib.kry_context_wait_for_stream, context, ffi.cast("void *", self.stream))


def describe_by_dlpack(array: Any) -> Memory:
    """The producer has the default stream wait for its own."""
    on_gpu = array.__dlpack_device__()[0] in (_dlpack.CUDA, _dlpack.MANAGED)
    stream = _dlpack.DEFAULT_STREAM if on_gpu else None
    capsule = _dlpack.ask_for_capsule(array, stream)
    tensor, flags = _dlpack.open_capsule(capsule)
    if not on_gpu and tensor.device_type not in (_dlpack.CPU, _dlpack.PINNED):
        raise TypeError(f"arrays on DLPack's device {tensor.device_type} cannot be used")
    dtype = tensor.dtype
    strides = tuple(step * dtype.itemsize for step in tensor.strides[: tensor.ndim]) if tensor.strides else None
    address, shape = tensor.data + tensor.byte_offset, tuple(tensor.shape[: tensor.ndim])
    return Memory(address, shape, strides, dtype, bool(flags & _dlpack.READ_ONLY), on_gpu, capsule, stream)


def describe(array: Any) -> Memory:
    if isinstance(array, np.ndarray):
        return Memory(
            array.ctypes.data, array.shape, array.strides, array.dtype, not array.flags.writeable, False, array
        )
    if hasattr(array, "__dlpack__"):
        return describe_by_dlpack(array)
    told = array.__cuda_array_interface__
    if told.get("mask") is not None:
        raise TypeError("an array with a mask cannot be used")
    (address, is_read_only), dtype = told["data"], np.dtype(told["typestr"])
    return Memory(
        address, tuple(told["shape"]), told.get("strides"), dtype, is_read_only, True, array, told.get("stream")
    )


class NumPyLike:
    """Makes arrays, by columns, with NumPy or CuPy."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def convert(self, array: Any, dtype: DType) -> Any:
        return self.module.array(array, dtype=dtype, order="F")

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Any:
        return self.module.empty(shape, dtype, order="F")

    def to_numpy(self, array: Any) -> Any:
        return array.get() if hasattr(array, "get") else array


class Torch:
    """The same on one of PyTorch's devices."""

    def __init__(self, device: Any) -> None:
        self.module, self.device = sys.modules["torch"], device

    def convert(self, array: Any, dtype: DType) -> Any:
        return self.empty(tuple(array.shape), dtype).copy_(self.module.as_tensor(array))

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Any:
        return self.module.empty(shape[::-1], dtype=getattr(self.module, dtype.name), device=self.device).t()

    def to_numpy(self, array: Any) -> Any:
        return self.module.as_tensor(array).resolve_conj().cpu().numpy()


Maker = NumPyLike | Torch
NUMPY: Maker = NumPyLike(np)


def is_instance(value: object, module: str, name: str) -> bool:
    """Without importing the module, which the caller must have done if so."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def recognise(array: Any) -> tuple[Any, Maker | None]:
    """No maker is known for another library's GPU arrays."""
    if is_instance(array, "cupy", "ndarray"):
        return array, NumPyLike(sys.modules["cupy"])
    if is_instance(array, "torch", "Tensor"):
        return array.resolve_conj().resolve_neg(), Torch(array.device)
    if is_instance(array, "numpy.ma", "MaskedArray"):
        raise TypeError("an array with a mask cannot be used")
    if hasattr(array, "__cuda_array_interface__"):
        return array, None
    if hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray):
        is_on_host = array.__dlpack_device__()[0] == _dlpack.CPU
        return (np.from_dlpack(array), NUMPY) if is_on_host else (array, None)
    return np.asarray(array), NUMPY


class Foreign:
    """An array of numbers from anywhere."""

    def __init__(self, array: Any) -> None:
        self.array, self.maker = recognise(array)
        self.memory = describe(self.array)
        self.shape, self.dtype = self.memory.shape, self.memory.dtype
        floating(self.dtype)  # refuses text and objects

    def suits(self, dtype: DType) -> bool:
        return self.dtype == dtype and self.memory.column_stride() is not None

    def by_columns(self, dtype: DType) -> Memory:
        """Its own memory if that will do, and otherwise a copy's."""
        check_keeps_kind(self.dtype, dtype)
        if self.suits(dtype):
            return self.memory
        if self.maker is None:
            name = type(self.array).__name__
            raise TypeError(
                f"a {name} on the GPU must be contiguous by columns, and of {dtype}; it cannot be converted"
            )
        return describe(self.maker.convert(self.array, dtype))


def host_array(array: Any, dtype: DType) -> Any:
    """As NumPy's, in C's order. Integers are never made by rounding."""
    given = Foreign(array)
    if given.maker is None:
        raise TypeError(f"expected an array on the host, not a {type(array).__name__}")
    if given.dtype.kind not in ("biu" if np.dtype(dtype).kind == "i" else "biuf") and 0 not in given.shape:
        raise TypeError(f"expected entries like {np.dtype(dtype)}, not {given.dtype}")
    return np.require(given.maker.to_numpy(given.array), dtype, ["C", "A"])


def pointer_to(array: Any, kind: str) -> Handle:
    """It keeps the NumPy array alive."""
    return ffi.from_buffer(kind + "[]", array)
