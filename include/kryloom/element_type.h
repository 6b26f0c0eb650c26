// The types of entries.
#pragma once

// A complex entry is its real part followed by its imaginary part. Only scalars can be KRY_INT or KRY_BOOL.
typedef enum {
  KRY_F32 = 0,  // float
  KRY_F64 = 1,  // double
  KRY_C32 = 2,  // two floats
  KRY_C64 = 3,  // two doubles
  KRY_INT = 4,  // int64_t
  KRY_BOOL = 5, // bool
} kry_type;
