// Small steps that several methods share.
#pragma once

#include <float.h>
#include <kryloom.h>
#include <math.h>

#include "ops/solver/methods/methods.h"

static inline double precision_of(const kry_cycle *cycle) {
  return kry_type_real(cycle->type) == KRY_F32 ? FLT_EPSILON : DBL_EPSILON;
}

// Of recurrences that stand in for the preconditioner.
static inline double pipelined_precision(const kry_cycle *cycle) {
  return cycle->has_single_pc ? FLT_EPSILON : precision_of(cycle);
}

// The share of a cycle's first residual below which pipelined recurrences hold only rounding errors, which then grow.
// The cycle ends there, and the next starts from the true residual.
static inline double pipelined_reach(const kry_cycle *cycle) {
  return pow(pipelined_precision(cycle), 0.75);
}

static inline kry_vec zero_vector(const kry_cycle *cycle) {
  kry_vec v = kry_cycle_vector(cycle, 1);
  kry_vec_set(cycle->ctx, kry_real(0), v);
  return v;
}

static inline kry_scalar real_scalar(const kry_cycle *cycle) {
  return kry_cycle_scalar(cycle, KRY_F64);
}

// One for all columns.
static inline kry_scalar counter(const kry_cycle *cycle) {
  return kry_cycle_dense(cycle, KRY_INT, 1, 1);
}

static inline kry_scalar zero_matrix(const kry_cycle *cycle, int64_t rows, int64_t columns) {
  kry_scalar matrix = kry_cycle_dense(cycle, cycle->type, rows, columns);
  kry_scalar_copy(cycle->ctx, kry_real(0), matrix);
  return matrix;
}

// Gives the columns that have left the cycle another value.
static inline void unless_running(const kry_cycle *cycle, double value, kry_scalar s) {
  if (cycle->columns > 1) kry_scalar_select(cycle->ctx, cycle->is_running, s, kry_real(value), s);
}

static inline kry_scalar wide_scalar(const kry_cycle *cycle) {
  return kry_cycle_scalar(cycle, cycle->wide);
}

static inline kry_scalar scalar_from(const kry_cycle *cycle, kry_type type, double value) {
  kry_scalar s = kry_cycle_scalar(cycle, type);
  kry_scalar_copy(cycle->ctx, kry_real(value), s);
  return s;
}

// For a dot that is real but for rounding.
static inline void real_dot(const kry_cycle *cycle, kry_vec x, kry_vec y, kry_scalar result) {
  kry_scalar dot = cycle->wide == KRY_F64 ? result : wide_scalar(cycle);
  kry_vec_dot(cycle->ctx, x, y, dot);
  if (cycle->wide != KRY_F64) kry_scalar_real_part(cycle->ctx, dot, result);
}

// quotient = a / b, or 0 if that is not finite; `is_sound` says which.
static inline void divide_safely(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar quotient,
                                 kry_scalar is_sound) {
  kry_scalar_div(ctx, a, b, quotient);
  kry_scalar_is_finite(ctx, quotient, is_sound);
  kry_scalar_select(ctx, is_sound, quotient, kry_real(0), quotient);
}

// Overwrites `holds`.
static inline void fail_unless(const kry_cycle *cycle, kry_scalar holds, kry_reason reason) {
  kry_scalar_not(cycle->ctx, holds, holds);
  kry_cycle_fail_if(cycle, holds, reason);
}

// With a definite matrix, p^H A p keeps the sign that it had first; `first_pq` starts as 0. If it does not, the step is
// 0 and the solve fails. Overwrites pq.
static inline void find_cg_step(const kry_cycle *cycle, kry_scalar rz, kry_scalar pq, kry_scalar first_pq,
                                kry_scalar flag, kry_scalar alpha) {
  kry_context ctx = cycle->ctx;
  kry_scalar_div(ctx, rz, pq, alpha);
  kry_scalar_select(ctx, first_pq, first_pq, pq, first_pq);
  kry_scalar_div(ctx, pq, first_pq, pq);
  kry_scalar_less(ctx, kry_real(0), pq, flag);
  kry_scalar_select(ctx, flag, alpha, kry_real(0), alpha);
  unless_running(cycle, 0, alpha);
  fail_unless(cycle, flag, KRY_DIVERGED_INDEFINITE_MAT);
}

// beta = next_rz / rz, which a definite preconditioner keeps positive. Then rz = next_rz.
static inline void find_cg_direction(const kry_cycle *cycle, kry_scalar next_rz, kry_scalar rz, kry_scalar flag,
                                     kry_scalar beta) {
  kry_scalar_div(cycle->ctx, next_rz, rz, beta);
  kry_scalar_copy(cycle->ctx, next_rz, rz);
  unless_running(cycle, 1, beta);
  kry_scalar_less(cycle->ctx, beta, kry_real(0), flag);
  kry_cycle_fail_if(cycle, flag, KRY_DIVERGED_INDEFINITE_PC);
}

// The rotation that turns (a, b) into (length, 0). If both are 0 all three are, and the solve fails.
static inline void find_rotation(const kry_cycle *cycle, kry_scalar a, kry_scalar b, kry_scalar length,
                                 kry_scalar cosine, kry_scalar sine) {
  kry_context ctx = cycle->ctx;
  kry_scalar is_sound = kry_cycle_scalar(cycle, KRY_BOOL);
  kry_scalar_mul(ctx, a, a, length);
  kry_scalar_mul(ctx, b, b, sine);
  kry_scalar_add(ctx, length, sine, length);
  kry_scalar_sqrt(ctx, length, length);
  divide_safely(ctx, a, length, cosine, is_sound);
  divide_safely(ctx, b, length, sine, is_sound);
  fail_unless(cycle, is_sound, KRY_DIVERGED_BREAKDOWN);
}

// A smoother makes its last update after the loop, where it needs no product.
static inline void begin_smoothing_loop(const kry_cycle *cycle) {
  kry_scalar count = counter(cycle);
  kry_scalar_sub(cycle->ctx, cycle->iterations_left, kry_int(cycle->only_smooths), count);
  kry_loop_begin_scalar(cycle->ctx, count);
}
