#include "ops/derive/recipe.h"

#include <stdlib.h>

static void recipe_free(void *data) {
  Recipe *recipe = data;
  for (int k = 0; k < MAX_SOURCES; k++) matrix_release_source(recipe->sources[k].matrix);
  if (recipe->state.data) recipe->state.free(recipe->state.data);
  free(recipe);
}

[[nodiscard]] static kry_status follow(kry_context ctx, kry_mat B) {
  const Recipe *recipe = B->recipe.data;
  kry_vec computed = NULL;
  kry_status status = recipe->compute ? recipe->compute(ctx, recipe, &computed) : KRY_OK;
  if (status == KRY_OK)
    status = gather_apply(ctx, &B->from_recipe, computed ? computed : recipe->sources[0].matrix->values, B->values);
  kry_vec_destroy(computed);
  return status == KRY_OK && recipe->conjugates ? kry_vec_conjugate(ctx, B->values) : status;
}

// Leaves the recipe without its state.
[[nodiscard]] static kry_status attach(Recipe *recipe, kry_mat B) {
  Recipe *kept = malloc(sizeof *kept);
  if (!kept) return out_of_memory();
  *kept = *recipe;
  recipe->state = (Extra){0};
  for (int k = 0; k < MAX_SOURCES; k++) kry_mat_retain(kept->sources[k].matrix);
  B->recipe = (Extra){kept, recipe_free};
  return KRY_OK;
}

kry_status derive(kry_context ctx, const Comm *comm, Shape shape, const Listing *listing, kry_layout from,
                  Recipe recipe, kry_mat *B) {
  Rows rows = listing_rows(listing);
  kry_status status = matrix_create(ctx, shape, recipe.sources[0].matrix->type, &rows, B);
  status = comm_agree(comm, status == KRY_OK ? attach(&recipe, *B) : status);
  if (recipe.state.data) recipe.state.free(recipe.state.data);
  KRY_TRY(status);
  KRY_TRY(gather_into(comm, from, listing, (*B)->structure, &(*B)->from_recipe));
  return follow(ctx, *B);
}

[[nodiscard]] static kry_status check_sources(kry_context ctx, const char *call, const Recipe *recipe) {
  for (const Source *source = recipe->sources; source < recipe->sources + MAX_SOURCES && source->matrix; source++) {
    KRY_TRY(check_source(ctx, call, source->matrix, source->structure_id));
    if (source->is_intermediate) KRY_TRY(check_sources(ctx, call, source->matrix->recipe.data));
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status follow_from_sources(kry_context ctx, kry_mat B) {
  const Recipe *recipe = B->recipe.data;
  for (int k = 0; k < MAX_SOURCES; k++)
    if (recipe->sources[k].is_intermediate) KRY_TRY(follow_from_sources(ctx, recipe->sources[k].matrix));
  return follow(ctx, B);
}

[[nodiscard]] static kry_status refresh(kry_context ctx, const char *call, kry_mat B) {
  KRY_TRY(check_operator(ctx, call, "B", B));
  if (B->shell_refresh) return B->shell_refresh(ctx, call, B->shell.data);
  KRY_TRY(check_has_entries(call, "B", B));
  if (!B->recipe.data) return kry_error(KRY_ERR_STATE, "%s: B is not derived from others, or has been detached", call);
  KRY_TRY(check_sources(ctx, call, B->recipe.data));
  return follow_from_sources(ctx, B);
}

kry_status kry_mat_refresh(kry_context ctx, kry_mat B) {
  return kry_context_refuse(ctx, refresh(ctx, __func__, B));
}

kry_status begin_deriving(kry_context ctx, const char *call, kry_mat A, kry_mat *B) {
  KRY_TRY(begin_with(ctx, call, "A", A));
  return comm_agree(comm_for(ctx, A->rows), B ? KRY_OK : missing(call, "the result"));
}
