#include <kryloom/types.h>
#include <kryloom/version.h>

#include "runtime/core/common.h"
#include "runtime/core/value.h"

const char *kry_version(void) {
  return KRY_VERSION;
}

const char *kry_device_name(kry_device device) {
  static const char *const names[] = {"auto", "cpu", "cuda"};
  static_assert(LENGTH(names) == KRY_DEVICE_CUDA + 1);
  return (unsigned)device <= KRY_DEVICE_CUDA ? names[device] : "unknown";
}

const char *kry_type_name(kry_type type) {
  static const char *const names[] = {"f32", "f64", "c32", "c64", "int", "bool"};
  static_assert(LENGTH(names) == KRY_BOOL + 1);
  return (unsigned)type <= KRY_BOOL ? names[type] : "unknown";
}

size_t kry_type_size(kry_type type) {
  return (unsigned)type <= KRY_BOOL ? (size_t)type_size(type) : 0;
}

kry_type kry_type_real(kry_type type) {
  if (type == KRY_C32) return KRY_F32;
  return type == KRY_C64 ? KRY_F64 : type;
}

kry_type kry_type_in(kry_type type, kry_precision precision) {
  if (precision == KRY_PRECISION_SAME || (unsigned)type > KRY_C64) return type;
  bool is_real = kry_type_real(type) == type;
  if (precision == KRY_PRECISION_DOUBLE) return is_real ? KRY_F64 : KRY_C64;
  return is_real ? KRY_F32 : KRY_C32;
}
