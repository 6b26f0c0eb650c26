// KRY_TEST_PROGRAMS sets how many programs each variant runs, and KRY_TEST_SEED the first seed.
#include <stdlib.h>

#include "tests/programs/program.h"

static long setting(const char *name, long otherwise) {
  const char *text = getenv(name);
  return text ? strtol(text, NULL, 10) : otherwise;
}

static uint64_t first_seed(const Variant *variant) {
  return setting("KRY_TEST_SEED", 100000L * (variant->type + 4 * variant->fuses + 8 * variant->ranks));
}

static void random_programs_mean_what_they_say(const Variant *variant) {
  static Program program;
  // On the GPU each program has kernels of its own to compile.
  long usual = variant->device == KRY_DEVICE_CUDA ? (variant->fuses ? 5 : 10) : variant->fuses ? 300 : 100;
  for (uint64_t seed = first_seed(variant), left = setting("KRY_TEST_PROGRAMS", usual); left > 0; seed++, left--) {
    note_for_failure("seed %llu", (unsigned long long)seed);
    generate_program(variant, seed, &program);
    check_program(variant, &program);
    destroy_objects();
  }
}

static void a_sample_of_programs_compiles(const Variant *variant) {
  static Program program;
  need_nvrtc();
  generate_program(variant, first_seed(variant), &program);
  compile_program(variant, &program);
}

const Test program_tests[] = {TEST(random_programs_mean_what_they_say, 0),
                              TEST(a_sample_of_programs_compiles, CPU_ONLY | FUSED_ONLY | ONE_RANK),
                              {0}};
