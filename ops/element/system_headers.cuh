// For the user's source, in place of the system's headers, which NVRTC lacks.
#pragma once

#include "runtime/cuda/device.cuh"

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long long;
using intptr_t = long;
using uintptr_t = unsigned long;

#define restrict __restrict__
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_E 2.7182818284590452354
#define M_SQRT2 1.41421356237309504880
#define DBL_EPSILON 0x1p-52
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023

// C takes an integer as a double, where CUDA's overloads could not choose.
DEVICE double sqrt(int x) {
  return sqrt((double)x);
}

DEVICE double log(int x) {
  return log((double)x);
}

DEVICE double exp(int x) {
  return exp((double)x);
}

DEVICE double atan(int x) {
  return atan((double)x);
}

DEVICE double acos(int x) {
  return acos((double)x);
}
