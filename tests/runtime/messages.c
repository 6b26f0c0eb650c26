// Sums and halos, through shared memory and through MPI, against closed forms.
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/late_messages.h"
#include "tests/support/objects.h"

// The most doubles that shared memory takes. A sum also carries one for failures.
enum { MOST_SHARED_SUMS = 255, MOST_SHARED_ENTRIES = 32768 };

static void end(const Variant *own) {
  destroy_objects();
  OK(kry_finalize(own->ctx));
}

static long begin_counting_messages(void) {
  make_messages_late((Lateness){1e-9, 1e-9});
  return late_messages();
}

static bool any_rank_used_mpi(long before) {
  make_messages_late((Lateness){0});
  int has_used = late_messages() > before;
  MPI_Allreduce(MPI_IN_PLACE, &has_used, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  return has_used;
}

// Column j of the panel is j + 1 throughout.
static bool sums_use_mpi(const Variant *variant, int count) {
  enum { ROWS = 12 };
  Number *entries = make_numbers((int64_t)ROWS * count), *expected = make_numbers(count);
  for (int j = 0; j < count; j++) {
    for (int row = 0; row < ROWS; row++) entries[row + j * ROWS] = j + 1;
    expected[j] = ROWS * (j + 1);
  }
  kry_layout layout = make_layout(variant, ROWS);
  kry_vec panel = make_vector(variant, layout, count, entries), ones = make_vector(variant, layout, 1, entries);
  kry_scalar dots = make_dense(variant, KRY_F64, count, 1, NULL);
  long before = begin_counting_messages();
  OK(kry_vec_mdot(variant->ctx, panel, ones, dots));
  expect_scalar(variant, dots, KRY_F64, count, expected, 0);
  return any_rank_used_mpi(before);
}

// Rank 0 owns x and the last rank y, so that entries travel one way.
typedef struct {
  kry_scatter scatter;
  kry_vec x, y;
  Number *values;
} Copy;

static Copy make_copy(const Variant *variant, int rows) {
  bool is_last = variant->rank == variant->ranks - 1;
  kry_layout from = NULL, to = NULL;
  OK(kry_layout_create_local(variant->ctx, variant->rank == 0 ? rows : 0, &from));
  OK(kry_layout_create_local(variant->ctx, is_last ? rows : 0, &to));
  Copy copy = {.values = make_numbers(rows)};
  int64_t *wanted = (int64_t *)make_numbers(rows);
  for (int row = 0; row < rows; row++) {
    wanted[row] = row;
    copy.values[row] = row + 1;
  }
  OK(kry_scatter_create(variant->ctx, from, to, is_last ? rows : 0, wanted, NULL, &copy.scatter));
  copy.x = make_vector(variant, from, 1, copy.values);
  copy.y = make_vector(variant, to, 1, NULL);
  kry_layout_destroy(from);
  kry_layout_destroy(to);
  return copy;
}

static bool a_halo_uses_mpi(const Variant *variant, int entries) {
  Copy copy = make_copy(variant, entries);
  long before = begin_counting_messages();
  OK(kry_scatter_apply(variant->ctx, copy.scatter, KRY_FORWARD, KRY_INSERT, copy.x, copy.y));
  expect_vector(variant, copy.y, copy.values, 0);
  OK(kry_context_synchronize(variant->ctx));
  kry_scatter_destroy(copy.scatter);
  return any_rank_used_mpi(before);
}

static void only_large_messages_leave_shared_memory(const Variant *variant) {
  Variant sharing = variant_with(variant, "-kry_shared_memory", "on");
  assert_false(sums_use_mpi(&sharing, MOST_SHARED_SUMS));
  assert_true(sums_use_mpi(&sharing, MOST_SHARED_SUMS + 1));
  assert_false(sums_use_mpi(&sharing, 1));
  assert_false(a_halo_uses_mpi(&sharing, MOST_SHARED_ENTRIES));
  assert_true(a_halo_uses_mpi(&sharing, MOST_SHARED_ENTRIES + 1));
  assert_false(a_halo_uses_mpi(&sharing, 1));
  end(&sharing);

  Variant sending = variant_with(variant, "-kry_shared_memory", "off");
  assert_true(sums_use_mpi(&sending, 1));
  assert_true(a_halo_uses_mpi(&sending, 1));
  end(&sending);
}

static void a_sender_does_not_overwrite_what_a_slow_reader_needs(const Variant *variant) {
  enum { ROWS = 100, ROUNDS = 10 };
  Copy copy = make_copy(variant, ROWS);
  if (variant->rank == variant->ranks - 1) usleep(50000);
  for (int round = 0; round < ROUNDS; round++) {
    OK(kry_scatter_apply(variant->ctx, copy.scatter, KRY_FORWARD, KRY_ADD, copy.x, copy.y));
    OK(kry_vec_scale(variant->ctx, kry_real(2), copy.x));
  }
  for (int row = 0; row < ROWS; row++) copy.values[row] *= (1 << ROUNDS) - 1;
  expect_vector(variant, copy.y, copy.values, 0);
  kry_scatter_destroy(copy.scatter);
}

// Rank 1 reaches the sum only when rank 0, which waits in it, has answered.
static void the_programs_own_messages_move_during_a_wait(const Variant *variant) {
  kry_vec x = make_vector(variant, make_layout(variant, 3), 1, (Number[]){1, 2, 3});
  kry_scalar sum = make_scalar(variant, KRY_F64);
  MPI_Request request = MPI_REQUEST_NULL;
  int word = variant->rank;
  if (variant->rank == 0) MPI_Irecv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
  if (variant->rank == 1) {
    usleep(20000);
    MPI_Ssend(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  OK(kry_vec_sum(variant->ctx, x, sum));
  double total = read_real(variant, sum);
  if (variant->rank == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
  assert_true(total == 6 && (variant->rank != 0 || word == 1));
}

static void unlike_sums_are_an_error(const Variant *variant) {
  Variant own = variant_with(variant, "-kry_shared_memory", "on");
  kry_vec x = make_vector(&own, make_layout(&own, 3), 1, (Number[]){1, 2, 3});
  kry_scalar result = make_scalar(&own, KRY_F64);
  OK(own.rank == 0 ? kry_vec_sum(own.ctx, x, result) : kry_vec_norm(own.ctx, x, result));
  REFUSED(KRY_ERR_STATE, "another collective call", kry_scalar_get_real(own.ctx, result, &(double){0}));
  end(&own);
}

// Each must have lost its name, so that none outlasts a process that is killed.
static int count_shared_files(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  int count = 0, named = 0;
  for (char line[512]; maps && fgets(line, sizeof line, maps);) {
    if (!strstr(line, "/shm/kryloom-")) continue;
    count++;
    named += !strstr(line, "(deleted)");
  }
  if (maps) fclose(maps);
  assert_int_equal(named, 0);
  return count;
}

static void shared_memory_ends_with_its_context(const Variant *variant) {
  int before = count_shared_files();
  Variant own = variant_with(variant, "-kry_shared_memory", "on");
  assert_int_equal(count_shared_files(), before + 1);
  end(&own);
  assert_int_equal(count_shared_files(), before);
}

static void if_one_rank_cannot_share_memory_all_use_mpi(const Variant *variant) {
  struct rlimit former;
  getrlimit(RLIMIT_FSIZE, &former);
  if (variant->rank == 1) setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, former.rlim_max});
  int before = count_shared_files();
  Variant own = variant_with(variant, "-kry_shared_memory", "on");
  setrlimit(RLIMIT_FSIZE, &former);
  assert_int_equal(count_shared_files(), before);
  assert_true(sums_use_mpi(&own, 1));
  assert_true(a_halo_uses_mpi(&own, 1));
  end(&own);
}

const Test message_tests[] = {TEST(only_large_messages_leave_shared_memory, F64_ONLY | FUSED_ONLY | SEVERAL_RANKS),
                              TEST(a_sender_does_not_overwrite_what_a_slow_reader_needs, F64_ONLY | SEVERAL_RANKS),
                              TEST(the_programs_own_messages_move_during_a_wait, ONCE | SEVERAL_RANKS),
                              TEST(unlike_sums_are_an_error, ONCE | SEVERAL_RANKS),
                              TEST(shared_memory_ends_with_its_context, ONCE | SEVERAL_RANKS),
                              TEST(if_one_rank_cannot_share_memory_all_use_mpi, ONCE | SEVERAL_RANKS),
                              {0}};
