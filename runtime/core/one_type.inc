// One round of each_type.h.

// C's own complex product calls a library function to rescue infinities, which stops vectorisation.
static inline Number TYPED(times)(Number a, Number b) {
#if PARTS == 1
  return a * b;
#else
  Number product;
  __real__ product = __real__ a * __real__ b - __imag__ a * __imag__ b;
  __imag__ product = __real__ a * __imag__ b + __imag__ a * __real__ b;
  return product;
#endif
}

#include TEMPLATE

#undef Number
#undef Real
#undef PARTS
#undef TYPE
#undef TYPED
