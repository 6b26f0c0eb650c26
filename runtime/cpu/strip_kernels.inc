// The strip kernels for one type.

static inline Number TYPED(number)(Value value) {
  Number number = (Real)value.re;
#if PARTS == 2
  __imag__ number = (Real)value.im;
#endif
  return number;
}

VECTORISED static void TYPED(fill)(int n, Value a, void *out) {
  Number value = TYPED(number)(a), *result = out;
  for (int i = 0; i < n; i++) result[i] = value;
}

// A strip of one vector is too short a stream for the hardware's prefetching. This asks for LANES rows of the next.
static inline __attribute__((always_inline)) void TYPED(fetch_ahead)(const Number *rows) {
  prefetch(rows, STRIP_ROWS * sizeof *rows, LANES * sizeof *rows);
}

static inline Number TYPED(product_at)(TermKind kind, Number factor, const Number *x, const Number *y, int i) {
  if (kind == TERM_MUL) return TYPED(times)(x[i], y[i]);
  return kind == TERM_SCALE ? TYPED(times)(factor, x[i]) : TYPED(times)(factor, x[i]) + y[i];
}

// Inlined with a constant kind.
static inline __attribute__((always_inline)) void TYPED(products)(TermKind kind, int n, Number factor, const Number *x,
                                                                  const Number *y, Number *out) {
  int first = 0;
  for (; first + LANES <= n; first += LANES) {
    TYPED(fetch_ahead)(x + first);
    if (kind != TERM_SCALE) TYPED(fetch_ahead)(y + first);
#pragma omp simd
    for (int i = first; i < first + LANES; i++) out[i] = TYPED(product_at)(kind, factor, x, y, i);
  }
  for (int i = first; i < n; i++) out[i] = TYPED(product_at)(kind, factor, x, y, i);
}

VECTORISED static void TYPED(scale)(int n, Value a, const void *x, void *out) {
  if (TYPED(number)(a) == 0)
    memset(out, 0, n * sizeof(Number));
  else
    TYPED(products)(TERM_SCALE, n, TYPED(number)(a), x, x, out);
}

VECTORISED static void TYPED(add_scaled)(int n, Value a, const void *x, const void *y, void *out) {
  if (TYPED(number)(a) == 0)
    memmove(out, y, n * sizeof(Number));
  else
    TYPED(products)(TERM_ADD_SCALED, n, TYPED(number)(a), x, y, out);
}

VECTORISED static void TYPED(multiply)(int n, const void *x, const void *y, void *out) {
  TYPED(products)(TERM_MUL, n, 0, x, y, out);
}

static inline Value TYPED(value)(Number number) {
  return value_complex(__real__ number, __imag__ number);
}

// Inlined with a constant kind, so that only that term's arithmetic is left.
static inline void TYPED(map)(TermKind kind, int n, const Number *a, const Number *b, const Number *c, Number *out) {
#pragma omp simd
  for (int i = 0; i < n; i++)
    out[i] = TYPED(number)(term_on_entries(kind, TYPE, TYPED(value)(a[i]), TYPED(value)(b[i]), TYPED(value)(c[i])));
}

__attribute__((noinline)) static void TYPED(map_any)(TermKind kind, int n, const Number *a, const Number *b,
                                                     const Number *c, Number *out) {
  TYPED(map)(kind, n, a, b, c, out);
}

VECTORISED __attribute__((flatten)) static void TYPED(entrywise)(TermKind kind, int n, const void *a, const void *b,
                                                                 const void *c, void *out) {
  if (kind == TERM_ADD)
    TYPED(map)(TERM_ADD, n, a, b, c, out);
  else if (kind == TERM_SUB)
    TYPED(map)(TERM_SUB, n, a, b, c, out);
  else if (kind == TERM_DIV)
    TYPED(map)(TERM_DIV, n, a, b, c, out);
  else if (kind == TERM_NEG)
    TYPED(map)(TERM_NEG, n, a, b, c, out);
  else if (kind == TERM_CONJ)
    TYPED(map)(TERM_CONJ, n, a, b, c, out);
  else if (kind == TERM_ABS)
    TYPED(map)(TERM_ABS, n, a, b, c, out);
  else if (kind == TERM_SQRT)
    TYPED(map)(TERM_SQRT, n, a, b, c, out);
  else if (kind == TERM_MIN)
    TYPED(map)(TERM_MIN, n, a, b, c, out);
  else if (kind == TERM_MAX)
    TYPED(map)(TERM_MAX, n, a, b, c, out);
  else if (kind == TERM_LESS)
    TYPED(map)(TERM_LESS, n, a, b, c, out);
  else if (kind == TERM_SELECT)
    TYPED(map)(TERM_SELECT, n, a, b, c, out);
  else if (kind == TERM_RECIPROCAL)
    TYPED(map)(TERM_RECIPROCAL, n, a, b, c, out);
  else
    TYPED(map_any)(kind, n, a, b, c, out);
}

static inline void TYPED(convert_from)(kry_type type, int n, const void *x, Number *out) {
#pragma omp simd
  for (int i = 0; i < n; i++) out[i] = TYPED(number)(value_load(x, i, type));
}

VECTORISED __attribute__((flatten)) static void TYPED(convert)(int n, const void *x, kry_type type, void *out) {
  if (type == KRY_F32) TYPED(convert_from)(KRY_F32, n, x, out);
  if (type == KRY_F64) TYPED(convert_from)(KRY_F64, n, x, out);
  if (type == KRY_C32) TYPED(convert_from)(KRY_C32, n, x, out);
  if (type == KRY_C64) TYPED(convert_from)(KRY_C64, n, x, out);
}

// Several columns at a time, since one strip of one column is too short a stream for the memory. The order stays.
VECTORISED static void TYPED(add_columns)(int n, Block tile, int count, Block weights, int first, void *out) {
  const Number *x = tile.data;
  Number *result = out, factors[COLUMNS_AT_ONCE];
  bool is_full = true;
  for (int j = 0; j < COLUMNS_AT_ONCE; j++) {
    factors[j] = j < count ? TYPED(number)(block_get(weights, first + j, 0)) : 0;
    is_full &= factors[j] != 0;
  }
  for (int j = 0; !is_full && j < count; j++)
    TYPED(add_scaled)(n, block_get(weights, first + j, 0), x + j * tile.stride, out, out);
  if (!is_full) return;
#pragma omp simd
  for (int i = 0; i < n; i++) {
    Number sum = result[i];
#pragma GCC unroll 4
    for (int j = 0; j < COLUMNS_AT_ONCE; j++) sum = TYPED(times)(factors[j], x[i + j * tile.stride]) + sum;
    result[i] = sum;
  }
}

VECTORISED static double TYPED(dot_parts)(int n, const Real *x, const Real *y) {
  double lanes[LANES] = {0};
  int i = 0;
  for (; i + LANES <= n; i += LANES) {
#pragma GCC unroll 32
    for (int lane = 0; lane < LANES; lane++) lanes[lane] += (double)x[i + lane] * y[i + lane];
  }
  double rest = 0;
  for (; i < n; i++) rest += (double)x[i] * y[i];
  return add_lanes(lanes) + rest;
}

VECTORISED static void TYPED(dot)(int n, const void *x, const void *y, double *sums) {
  const Real *left = x, *right = y;
  sums[0] += TYPED(dot_parts)(PARTS * n, left, right);
#if PARTS == 2
  double lanes[LANES] = {0};
  for (int first = 0; first < n; first += LANES) {
    int count = n - first < LANES ? n - first : LANES;
    for (int lane = 0, at = 2 * first; lane < count; lane++, at += 2)
      lanes[lane] += (double)left[at] * right[at + 1] - (double)left[at + 1] * right[at];
  }
  sums[1] += add_lanes(lanes);
#endif
}

// The same for COLUMNS_AT_ONCE columns, whose sums lie side by side, and a whole strip.
VECTORISED static void TYPED(dots)(const void *x, int64_t stride, const void *y, double *sums) {
#if PARTS == 2
  for (int64_t j = 0; j < COLUMNS_AT_ONCE; j++)
    TYPED(dot)(STRIP_ROWS, (const Number *)x + j * stride, y, sums + PARTS * j);
#else
  const Real *left = x, *right = y;
  double lanes[COLUMNS_AT_ONCE][LANES] = {0};
  for (int i = 0; i < STRIP_ROWS; i += LANES) {
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++)
#pragma GCC unroll 4
      for (int j = 0; j < COLUMNS_AT_ONCE; j++) lanes[j][lane] += (double)left[j * stride + i + lane] * right[i + lane];
  }
  for (int j = 0; j < COLUMNS_AT_ONCE; j++) sums[j] += add_lanes(lanes[j]);
#endif
}

VECTORISED static void TYPED(tdot)(int n, const void *x, const void *y, double *sums) {
  Number conjugates[STRIP_ROWS];
  if (PARTS == 2) TYPED(entrywise)(TERM_CONJ, n, x, x, x, conjugates);
  TYPED(dot)(n, PARTS == 2 ? conjugates : x, y, sums);
}

VECTORISED static void TYPED(sum)(int n, const void *x, double *sums) {
  double terms[STRIP_ROWS];
  for (int part = 0; part < PARTS; part++) {
    for (int64_t i = 0; i < n; i++) terms[i] = ((const Real *)x)[PARTS * i + part];
    sums[part] += add_up(n, terms);
  }
}

VECTORISED __attribute__((flatten)) static void TYPED(keys)(Reduction reduction, int n, const Number *x, double *keys) {
  double sign = reduction == REDUCE_MIN ? -1 : 1;
  if (reduction_has_first_row(reduction))
    for (int i = 0; i < n; i++) keys[i] = sign * __real__ x[i];
  else
    for (int i = 0; i < n; i++) keys[i] = entry_modulus(TYPE, TYPED(value)(x[i]));
}

static void TYPED(moduli)(int n, const void *x, double *sums) {
  double moduli[STRIP_ROWS];
  TYPED(keys)(REDUCE_NORM_1, n, x, moduli);
  sums[0] += add_up(n, moduli);
}

static void TYPED(extreme)(Reduction reduction, int n, const void *x, int64_t first_index, double *pair) {
  double keys[STRIP_ROWS];
  TYPED(keys)(reduction, n, x, keys);
  keep_largest(n, keys, first_index, pair);
}

static void TYPED(squares)(int n, const void *x, double *sums) {
  const Real *parts = x;
  double plain = TYPED(dot_parts)(PARTS * n, parts, parts);
  // In this range nothing overflowed, and what underflowed is too small to matter. Floats always are in range.
  if ((plain > 0x1p-900 && plain < 0x1p960) || sizeof *parts == sizeof(float)) {
    sums[SQUARES_MIDDLE] += plain;
    return;
  }
  for (int i = 0; i < PARTS * n; i++)
    if (parts[i] != 0) squares_add(sums, parts[i]);
}

static const StripKernels TYPED(kernels) = {
    TYPED(fill), TYPED(scale), TYPED(add_scaled), TYPED(multiply), TYPED(entrywise), TYPED(convert), TYPED(add_columns),
    TYPED(dot),  TYPED(tdot),  TYPED(dots),       TYPED(sum),      TYPED(moduli),    TYPED(squares), TYPED(extreme)};
