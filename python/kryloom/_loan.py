"""Lending a vector's entries to another library."""

import ctypes
from typing import Any

import numpy as np

from . import _bindings, _dlpack  # type: ignore[attr-defined]
from ._context import Context
from ._library import DTYPES, DeviceError, Handle, Owned, call, ffi, lib


def cuda_runtime() -> ctypes.CDLL:
    """Its functions are found through the library, whatever its version."""
    return ctypes.CDLL(_bindings.__file__)


def gpu_number() -> int:
    return int(lib.kry_gpu_in_use())


class Loan:
    """The entries go back when this is collected, and so when the last array over them is."""

    def __init__(self, vector: Owned, shape: tuple[int, ...], *, on_gpu: bool, writes: bool) -> None:
        # With a context of its own, any thread can give them back.
        context = Context(device="cuda" if on_gpu else "cpu")
        array, stream = ffi.new("kry_array *"), ffi.new("kry_stream *")
        memory = lib.KRY_MEMORY_CUDA if on_gpu else lib.KRY_MEMORY_HOST
        mode = lib.KRY_READ_WRITE if writes else lib.KRY_READ

        def restore(lent: Handle) -> None:
            if lent.columns and context._owned.is_open and vector.is_open:
                lib.kry_vec_restore_array(context._handle, vector.handle, lent)

        self._owned = Owned(array, restore)  # first, since Ctrl-C may come as the call returns
        call(lib.kry_vec_get_array, context._handle, vector.handle, memory, mode, array, stream)
        if on_gpu and cuda_runtime().cudaStreamSynchronize(ctypes.c_void_p(int(ffi.cast("size_t", stream[0])))):
            raise DeviceError("the GPU failed while a vector was brought to it")
        self.interface = describe_lent(array, shape, writes)


def describe_lent(array: Handle, shape: tuple[int, ...], writes: bool) -> dict[str, Any]:
    dtype = DTYPES[array.type]
    strides = (dtype.itemsize, array.stride * dtype.itemsize)[: len(shape)]
    data = (int(ffi.cast("size_t", array.data)), not writes)
    return {"version": 3, "shape": shape, "typestr": dtype.str, "data": data, "strides": strides}


class AsNumPy:
    """NumPy makes an array over what `interface` describes, and keeps this."""

    def __init__(self, interface: dict[str, Any], keeps: object = None) -> None:
        self.__array_interface__, self.keeps = interface, keeps


def to_numpy(loan: Loan) -> Any:
    return np.asarray(AsNumPy(loan.interface, loan))


class GpuArray:
    """A vector's entries on the GPU, for `cupy.asarray`, `torch.as_tensor` or any `from_dlpack`. They are complete."""

    def __init__(self, loan: Loan) -> None:
        self._loan = loan

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {**self._loan.interface, "stream": None}

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CUDA, gpu_number()

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("the entries can only be given where they lie")
        # NumPy makes the capsule, with a deleter that any thread may call, and never reads the entries.
        capsule = to_numpy(self._loan).__dlpack__()
        tensor, _ = _dlpack.open_capsule(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule
