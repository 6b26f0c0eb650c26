// Finite-element operators without a matrix: a restriction, a basis and a pointwise function, and the way back.
// docs/elements.md has an example. The calls are collective. Objects keep those that they are made of.
#pragma once

#include <kryloom/pointwise.h>
#include <kryloom/restriction.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kry_elements_s *kry_elements;

typedef struct {
  const char *name;            // one of the function's fields
  kry_restriction restriction; // NULL for weights
  kry_basis basis;             // NULL for KRY_EVALUATE_NONE
  kry_vec vector;              // a passive field's, which is read or set at each use; NULL for x and y, and for weights
} kry_element_field;

// Each of the function's fields is listed once. x and y have this type, f32 or f64; the arithmetic is always in double.
// Unless the context is for the CPU, this compiles the function if there is a GPU.
KRY_API kry_status kry_elements_create_sized(kry_context ctx, kry_pointwise function, kry_type type, int field_count,
                                             const kry_element_field *fields, size_t size, kry_elements *elements);
static inline kry_status kry_elements_create(kry_context ctx, kry_pointwise function, kry_type type, int field_count,
                                             const kry_element_field *fields, kry_elements *elements) {
  return kry_elements_create_sized(ctx, function, type, field_count, fields, sizeof *fields, elements);
}

// Where a mesh's nodes are. The basis has the same points as that of the unknowns.
typedef struct {
  kry_restriction restriction; // with a component for each dimension
  kry_basis basis;
  kry_vec coordinates;
} kry_geometry;

// Not in a recording. For "mass", "laplace" or "elasticity": computes the geometry at the points now, and stores it in
// this type.
KRY_API kry_status kry_elements_create_builtin(kry_context ctx, const char *name, kry_type type, kry_geometry geometry,
                                               kry_restriction restriction, kry_basis basis, kry_elements *elements);
KRY_API void kry_elements_destroy(kry_elements elements);
// Borrowed from it.
KRY_API kry_pointwise kry_elements_function(kry_elements elements);

// These can be recorded. x or y is NULL if no field is active on that side; otherwise they have one column. The second
// adds to y, and to passive outputs.
KRY_API kry_status kry_elements_apply(kry_context ctx, kry_elements elements, kry_vec x, kry_vec y);
KRY_API kry_status kry_elements_apply_add(kry_context ctx, kry_elements elements, kry_vec x, kry_vec y);

// Not collective. Compiles its kernel into the disk cache for a compute capability (90 for 9.0). It needs no GPU,
// and so does not check that the kernel fits in one.
KRY_API kry_status kry_elements_compile(kry_elements elements, int compute_capability);

// The sum of some operators that are linear in x, as a shell matrix with a transpose and a diagonal. The `fixed` global
// rows, which any rank may list, are Dirichlet conditions: they and their columns become those of the identity.
// A negative one is ignored.
KRY_API kry_status kry_mat_create_elements(kry_context ctx, int count, const kry_elements *terms, int64_t fixed_count,
                                           const int64_t *fixed, kry_mat *A);
// For such a matrix, and can be recorded. Changes b so that A x = b gives x the entries of `values` in the fixed rows.
KRY_API kry_status kry_mat_lift(kry_context ctx, kry_mat A, kry_vec values, kry_vec b);
// The same matrix with entries. The second call, which can be recorded, computes them again after new passive data.
KRY_API kry_status kry_mat_create_assembled(kry_context ctx, kry_mat A, kry_mat *assembled);
KRY_API kry_status kry_mat_reassemble(kry_context ctx, kry_mat A, kry_mat assembled);

// The CEED bake-off problems, on a deformed cube of m^3 elements of degree 1 to 14. 1 and 2 are mass matrices, and 3 to
// 6 Laplacians whose boundary is fixed. The even ones have three components. 5 and 6 have their points at the nodes,
// and the others degree + 2 of Gauss's along a side.
KRY_API kry_status kry_mat_create_bake_off(kry_context ctx, int number, int64_t m, int degree, kry_type type,
                                           kry_mat *A);
// Not collective. 0 if there is no such problem.
KRY_API int64_t kry_bake_off_rows(int number, int64_t m, int degree);

#ifdef __cplusplus
}
#endif
