#pragma once

#include "ops/solver/mirror.h"
#include "ops/solver/null_space.h"
#include "ops/solver/reordered.h"
#include "ops/solver/workspace.h"

enum { PREFIX_SIZE = 64, KEPT_ENTRIES = 16 };

typedef enum { FOLD_IF_IT_PAYS, FOLD_ALWAYS, FOLD_NEVER } Folding;

typedef struct {
  const kry_method *method; // NULL for what suits the matrix
  const char *pc_type;      // the same
  double rtol, atol, divtol;
  int64_t max_iterations, restart, recycle;
  unsigned order, monitors;
  kry_norm_type norm_type;
  kry_pc_side side;
  kry_precision precision;
  Folding folding;
  kry_stopping_test test;
  kry_watcher watcher;
  void *test_data, *watcher_data;
  bool has_guess, keeps_history, views, reuses_pc, confirms;
} Settings;

// What cycles in another precision than the data's work with.
typedef struct {
  Mirror A, P, transposed, adjoint; // P only if it is not A
  kry_pc pc;                        // for mixed precision; otherwise the solver's own is made from these
  bool is_unusable;                 // that one could not be built
} Converted;

struct kry_solver_s {
  kry_context ctx; // its own, which never records
  kry_mat A, P;
  Settings settings;
  char prefix[PREFIX_SIZE];
  NullSpace null_space, adjoint_null_space;
  kry_pc pc;
  bool has_users_pc;
  bool has_pc_of_former_matrix; // since it is reused
  bool was_viewed_in_recording;
  bool is_starting; // a solve, whose callbacks must not start another

  // The rest is made by the set-up, or by a solve that needs it.
  const kry_method *suitable_method;
  Reordered reordered;
  Mirror transposed, adjoint, folded;
  kry_mat folded_from; // which `folded` keeps alive
  kry_mat normal;      // A^H A, if the preconditioner is built from that
  uint64_t normal_version;
  Converted converted;
  kry_vec recycled[2]; // of cycles in the data's precision, and in the other
  kry_scalar kept;
  const kry_method *kept_for; // NULL if `kept` belongs to a former preconditioner or matrix
  bool has_kept_values;       // outside any recording
  uint64_t kept_versions[2];  // of A and P
  Workspace work;
  kry_plan_info plan_info;
};

[[nodiscard]] kry_status no_solver(const char *call);
[[nodiscard]] kry_status find_method(const char *name, const kry_method **method);
// The same, but "hpddm" stands for what -ksp_hpddm_type says.
[[nodiscard]] kry_status select_method(kry_solver solver, const char *name, const kry_method **method);
// Takes the settings only if all are valid.
[[nodiscard]] kry_status solver_adopt(kry_solver solver, Settings settings);

// Collective, unless it has been given or chosen.
[[nodiscard]] kry_status solver_choose_method(kry_solver solver);
// Whether the preconditioner that it gets by default may differ from that of others. False for NULL.
bool method_has_own_default_pc(const kry_method *method);
// After the set-up: the method, and the matrix that it works on.
const kry_method *solver_method(kry_solver solver);
kry_mat solver_matrix(kry_solver solver);
// What the preconditioner is made of, before any conversion.
kry_mat solver_pc_matrix(kry_solver solver);
bool solver_is_least_squares(kry_solver solver);
bool solver_is_on_left(kry_solver solver);
// The type of the first cycles, whether that is not the data's, and whether there are later ones that are.
kry_type solver_working_type(kry_solver solver);
bool solver_converts(kry_solver solver);
bool solver_is_mixed(kry_solver solver);
// Collective. Makes a converted copy, or has it follow its source. It does nothing if none is needed.
[[nodiscard]] kry_status solver_convert(kry_context ctx, kry_solver solver, kry_mat source, Mirror *copy);
// Collective. Makes, follows or drops the folded form of the matrix that the first cycles multiply by.
[[nodiscard]] kry_status solver_fold(kry_context ctx, kry_solver solver);
// Has the method's set-up run again.
void solver_outdate_kept(kry_solver solver);
void solver_forget_pc(kry_solver solver);
// And all else that was made from the matrices.
void solver_forget_ordering(kry_solver solver);
// Follows new values, as far as the settings ask.
[[nodiscard]] kry_status solver_prepare(kry_context ctx, kry_solver solver);
