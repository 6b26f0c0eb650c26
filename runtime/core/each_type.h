// Includes the file that TEMPLATE names once for each floating type. In it, Number is the type, TYPE its name, Real is
// the type of its parts, PARTS is their count, and TYPED(name) is a name for that type alone.

#define Number float
#define Real float
#define PARTS 1
#define TYPE KRY_F32
#define TYPED(name) name##_f32
#include "runtime/core/one_type.inc"

#define Number double
#define Real double
#define PARTS 1
#define TYPE KRY_F64
#define TYPED(name) name##_f64
#include "runtime/core/one_type.inc"

#define Number float _Complex
#define Real float
#define PARTS 2
#define TYPE KRY_C32
#define TYPED(name) name##_c32
#include "runtime/core/one_type.inc"

#define Number double _Complex
#define Real double
#define PARTS 2
#define TYPE KRY_C64
#define TYPED(name) name##_c64
#include "runtime/core/one_type.inc"

#undef TEMPLATE
