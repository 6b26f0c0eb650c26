// The profile's calls.
#include <string.h>

#include "tests/support/objects.h"

enum { ROWS = 1000 };

// The sum of the rows that match. A NULL text matches any.
static kry_profile_row sum_rows(kry_context ctx, kry_profile_kind kind, const char *stage, const char *call,
                                const char *detail) {
  kry_profile_row sum = {kind}, row;
  int64_t count = 0;
  OK(kry_profile_take(ctx, &count));
  for (int64_t k = 0; k < count; k++) {
    OK(kry_profile_get_row(ctx, k, &row));
    if (row.kind != kind || strcmp(row.stage, stage) != 0 || (call && strcmp(row.call, call) != 0) ||
        (detail && strcmp(row.detail, detail) != 0))
      continue;
    sum.count += row.count;
    sum.flops += row.flops;
    sum.bytes += row.bytes;
  }
  REFUSED(KRY_ERR_RANGE, "there is no row", kry_profile_get_row(ctx, count, &row));
  return sum;
}

static void stages_count_what_ran_in_them(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, ROWS);
  kry_vec x = make_vector(variant, layout, 1, NULL), y = make_vector(variant, layout, 1, NULL);
  double rows = (double)kry_layout_local_rows(layout);
  OK(kry_vec_axpy(ctx, kry_real(2), x, y));
  OK(kry_profile_start(ctx));
  OK(kry_stage_begin(ctx, "outer"));
  OK(kry_vec_axpy(ctx, kry_real(2), x, y));
  OK(kry_stage_begin(ctx, "inner"));
  OK(kry_loop_begin(ctx, 7));
  OK(kry_vec_axpy(ctx, kry_real(2), x, y));
  OK(kry_loop_end(ctx));
  OK(kry_stage_end(ctx));
  OK(kry_stage_end(ctx));
  REFUSED(KRY_ERR_STATE, "no stage", kry_stage_end(ctx));
  OK(kry_profile_stop(ctx));
  OK(kry_vec_axpy(ctx, kry_real(2), x, y));

  const char *device = kry_device_name(variant->device);
  kry_profile_row inner = sum_rows(ctx, KRY_PROFILE_OPERATION, "outer/inner", "kry_vec_axpy", device);
  assert_true(inner.count == 7 && inner.flops == 7 * 2 * rows && inner.bytes == 7 * 3 * 8 * rows);
  kry_profile_row outer = sum_rows(ctx, KRY_PROFILE_STAGE, "outer", NULL, NULL);
  assert_true(outer.count == 1 && outer.flops == 8 * 2 * rows);
  assert_int_equal(sum_rows(ctx, KRY_PROFILE_OPERATION, "", "kry_vec_axpy", NULL).count, 0);
}

static void a_transfer_names_its_cause(const Variant *variant) {
  kry_context ctx = variant->ctx;
  OK(kry_profile_start(ctx));
  kry_vec x = make_vector(variant, make_layout(variant, ROWS), 1, make_numbers(ROWS));
  OK(kry_vec_scale(ctx, kry_real(2), x));
  OK(kry_vec_get_values(ctx, x, make_numbers(ROWS)));
  OK(kry_profile_stop(ctx));
  kry_profile_row back = sum_rows(ctx, KRY_PROFILE_TRANSFER, "", "kry_vec_get_values", "a vector to the host");
  assert_true(back.count == 1 && back.bytes >= 8 * ROWS && back.bytes < 9 * ROWS);
  assert_int_equal(sum_rows(ctx, KRY_PROFILE_TRANSFER, "", NULL, "a vector to the GPU").count, 1);
  assert_int_equal(sum_rows(ctx, KRY_PROFILE_WAIT, "", "kry_vec_get_values", NULL).count, 1);
}

static void a_stages_name_stays_text(const Variant *variant) {
  kry_context ctx = variant->ctx;
  const char *json = NULL;
  char long_name[300] = {0};
  memset(long_name, 'a', sizeof long_name - 1);
  OK(kry_profile_start(ctx));
  REFUSED(KRY_ERR_UNSUPPORTED, "200 bytes", kry_stage_begin(ctx, long_name));
  OK(kry_stage_begin(ctx, "\"}\\\n%s"));
  OK(kry_stage_end(ctx));
  OK(kry_profile_stop(ctx));
  OK(kry_profile_get_json(ctx, &json));
  assert_true(variant->rank == 0 ? strstr(json, "{\"stage\": \"\\\"}\\\\\\u000a%s\", ") != NULL : *json == '\0');
}

const Test profile_tests[] = {TEST(stages_count_what_ran_in_them, F64_ONLY),
                              TEST(a_transfer_names_its_cause, F64_ONLY | CUDA_ONLY | ONE_RANK),
                              TEST(a_stages_name_stays_text, ONCE),
                              {0}};
