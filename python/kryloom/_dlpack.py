"""The structs in a DLPack capsule."""

import ctypes
from typing import Any

import numpy as np

from ._library import DType

CPU, CUDA, PINNED, MANAGED = 1, 2, 3, 13
DEFAULT_STREAM, NO_STREAM = 1, -1
READ_ONLY = 1
KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )

    @property
    def dtype(self) -> DType:
        if self.code not in KINDS or self.lanes != 1:
            raise TypeError(f"entries of DLPack's type {self.code}, with {self.bits} bits, cannot be used")
        return np.dtype(f"{KINDS[self.code]}{self.bits // 8}")


class VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
address_in = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def open_capsule(capsule: Any) -> tuple[Tensor, int]:
    """Its tensor and its flags. It is not consumed, so it keeps the memory for as long as it lives."""
    name = name_of(capsule)
    if name == b"dltensor":
        return Tensor.from_address(address_in(capsule, name)), 0
    if name != b"dltensor_versioned":
        raise TypeError(f"expected a DLPack capsule, not one named {name!r}")
    versioned = VersionedTensor.from_address(address_in(capsule, name))
    return versioned.tensor, versioned.flags


def ask_for_capsule(array: Any, stream: int | None) -> Any:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a producer from before DLPack 1.0
        return array.__dlpack__(stream=stream)
