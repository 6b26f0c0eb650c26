// The command line. The library ignores options that are not its own; the command refuses them.
#pragma once

#include <limits.h>

#include <kryloom.h>

typedef enum { JOB_HELP, JOB_VERSION, JOB_SOLVE, JOB_INFO, JOB_CONVERT, JOB_DEVICES } Job;

enum { MAX_WORDS = 256 };

typedef struct {
  Job job;
  const char *file, *gallery, *degree, *rhs, *output, *spy, *plot, *type, *device, *method, *options_file;
  const char *coordinates, *modes;
  const char *in_type, *out_format, *out_index_bits;
  const char *repeats, *trace, *dot;
  const char *log; // NULL if it is not wanted, and "" for standard output
  char log_word[PATH_MAX];
  bool as_json, out_uses_symmetry;
  // What kry_init is given: the options alone, each with its value.
  int count;
  char *words[MAX_WORDS];
} Arguments;

[[nodiscard]] kry_status parse_arguments(int argc, char **argv, Arguments *arguments);
void add_option(Arguments *arguments, const char *name, const char *value);
void print_help(void);
