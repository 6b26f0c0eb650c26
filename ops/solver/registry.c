// The methods by name.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "ops/solver/methods/methods.h"
#include "ops/solver/solver.h"

enum { MAX_REGISTERED = 64, NAME_SIZE = 32 };

static const kry_method *const built_in[] = {
    &method_cg,        &method_minres,     &method_gmres,   &method_fgmres, &method_bcgs,     &method_lsqr,
    &method_chebyshev, &method_richardson, &method_preonly, &method_pipecg, &method_pipecgrr, &method_groppcg,
    &method_pgmres,    &method_pipebcgs,   &method_bcg,     &method_bgmres, &method_gcrodr,   &method_bgcrodr};

// An entry is complete before it is counted, and never changes, so only writers lock.
static struct {
  kry_method method;
  char name[NAME_SIZE];
} registered[MAX_REGISTERED];
static atomic_int registered_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const kry_method *method_number(int number) {
  const int built_in_count = sizeof built_in / sizeof *built_in;
  if (number < 0 || number >= built_in_count + registered_count) return NULL;
  return number < built_in_count ? built_in[number] : &registered[number - built_in_count].method;
}

const char *kry_method_name(int number) {
  return method_number(number) ? method_number(number)->name : NULL;
}

static const kry_method *look_up(const char *name) {
  int number = 0;
  while (method_number(number) && strcmp(kry_method_name(number), name) != 0) number++;
  return method_number(number);
}

kry_status find_method(const char *name, const kry_method **method) {
  *method = name ? look_up(name) : NULL;
  if (*method || !name) return KRY_OK;
  char known[256] = "";
  for (int number = 0; kry_method_name(number); number++)
    snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", number ? ", " : "", kry_method_name(number));
  return kry_error(KRY_ERR_UNSUPPORTED, "the method '%s' is not supported; there are %s", name, known);
}

[[nodiscard]] static kry_status add(kry_method method) {
  if (look_up(method.name) || strcmp(method.name, "hpddm") == 0)
    return kry_error(KRY_ERR_ARGUMENT, "kry_method_register: the name '%s' is taken", method.name);
  if (registered_count == MAX_REGISTERED)
    return kry_error(KRY_ERR_UNSUPPORTED, "kry_method_register: there is room for %d methods", MAX_REGISTERED);
  method.name = memcpy(registered[registered_count].name, method.name, strlen(method.name) + 1);
  registered[registered_count].method = method;
  registered_count++;
  return KRY_OK;
}

kry_status kry_method_register_sized(const kry_method *method, size_t size) {
  kry_method known = {0};
  if (method) kry_copy_sized(method, size, &known, sizeof known);
  if (!known.record_cycle || !known.name || !known.name[0] || strlen(known.name) >= NAME_SIZE)
    return kry_error(KRY_ERR_ARGUMENT,
                     "kry_method_register: a method needs record_cycle, and a name of 1 to %d characters",
                     NAME_SIZE - 1);
  if (known.flags >= 2 * KRY_METHOD_HERMITIAN) return kry_error(KRY_ERR_ARGUMENT, "kry_method_register: unknown flags");
  pthread_mutex_lock(&lock);
  kry_status status = add(known);
  pthread_mutex_unlock(&lock);
  return status;
}
