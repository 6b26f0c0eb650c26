#include "tools/command/convert.h"

#include "tools/command/progress.h"

enum { MOST_VECTOR_COLUMNS = 65536 };

// A square array is more likely an operator, and PETSc's sparse matrices cannot load its dense form.
static bool holds_vectors(const kry_file_info *file) {
  if (!file->is_dense || file->columns < 1 || file->columns > MOST_VECTOR_COLUMNS) return false;
  return file->columns == 1 || file->columns != file->rows;
}

[[nodiscard]] static kry_status convert_vectors(kry_context ctx, const Arguments *arguments, const Problem *problem,
                                                Outcome *outcome) {
  const kry_file_info *file = &problem->file;
  outcome->matrix = (kry_mat_info){file->rows, file->columns, file->stored_entries};
  kry_layout layout = NULL;
  kry_vec v = NULL;
  kry_status status = kry_layout_create(ctx, file->rows, &layout);
  if (status != KRY_OK) return kry_error(status, "%s: %s", arguments->file, kry_error_message());
  status = kry_vec_load_with(ctx, arguments->file, layout, problem->type, &problem->for_matrix, &v);
  progress_say("writing");
  if (status == KRY_OK) status = kry_vec_save_with(ctx, v, arguments->output, &problem->for_output);
  kry_vec_destroy(v);
  kry_layout_destroy(layout);
  return status;
}

kry_status run_conversion(kry_context ctx, const Arguments *arguments, const Problem *problem, Outcome *outcome) {
  progress_say("reading");
  if (holds_vectors(&problem->file)) return convert_vectors(ctx, arguments, problem, outcome);
  kry_mat A = NULL;
  KRY_TRY(problem_load_matrix(ctx, arguments, problem, &A));
  progress_say("writing");
  kry_status status = kry_mat_get_info(A, &outcome->matrix);
  if (status == KRY_OK) status = kry_mat_save_with(ctx, A, arguments->output, &problem->for_output);
  kry_mat_destroy(A);
  return status;
}
