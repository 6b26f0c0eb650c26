#include "tools/command/arguments.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "tools/command/options.h"

static const char *const job_names[] = {
    [JOB_SOLVE] = "solve", [JOB_INFO] = "info", [JOB_CONVERT] = "convert", [JOB_DEVICES] = "devices"};

static bool is_name(const char *word) {
  return word[0] == '-' && (isalpha((unsigned char)word[1]) || word[1] == '-');
}

static bool is_any_of(const char *word, const char *const *choices) {
  while (*choices && strcasecmp(word, *choices) != 0) choices++;
  return *choices;
}

void add_option(Arguments *arguments, const char *name, const char *value) {
  arguments->words[arguments->count++] = (char *)name;
  arguments->words[arguments->count++] = (char *)value;
}

static void keep(Arguments *arguments, const char *name, const char *value) {
  const struct {
    const char *name, **place;
  } own[] = {{"-gallery", &arguments->gallery},
             {"-degree", &arguments->degree},
             {"-rhs", &arguments->rhs},
             {"-coordinates", &arguments->coordinates},
             {"-near_null_space", &arguments->modes},
             {"-o", &arguments->output},
             {"-spy", &arguments->spy},
             {"-plot", &arguments->plot},
             {"-ksp_type", &arguments->method},
             {"-options_file", &arguments->options_file},
             {"-in_type", &arguments->in_type},
             {"-out_format", &arguments->out_format},
             {"-out_index_bits", &arguments->out_index_bits},
             {"-repeat", &arguments->repeats},
             {"-kry_trace", &arguments->trace},
             {"-kry_dot", &arguments->dot},
             {"-kry_type", &arguments->type},
             {"-kry_device", &arguments->device}};
  for (size_t k = 0; k < sizeof own / sizeof *own; k++)
    if (strcmp(name, own[k].name) == 0) *own[k].place = value;
  bool is_on = is_any_of(value, (const char *[]){"on", "true", "yes", "1", NULL});
  if (strcmp(name, "-json") == 0) arguments->as_json = is_on;
  if (strcmp(name, "-out_symmetry") == 0) arguments->out_uses_symmetry = is_on;
  if (strcmp(name, "-log_view") == 0) arguments->log = value[0] == ':' ? value + 1 : is_on ? "" : NULL;
  add_option(arguments, name, value);
}

// The library wants PETSc's colon before the name, but no matrix is a .json file. NULL if the word is no such name.
static const char *as_log_file(const char *word, Arguments *arguments) {
  const char *ending = strrchr(word, '.');
  if (word[0] == ':') return word;
  if (!ending || strcasecmp(ending, ".json") != 0) return NULL;
  snprintf(arguments->log_word, sizeof arguments->log_word, ":%s", word);
  return arguments->log_word;
}

// Takes the option at `*at`, and its value. As in PETSc, a flag may have one too.
[[nodiscard]] static kry_status take_option(int argc, char **argv, int *at, Arguments *arguments) {
  static const char *const truths[] = {"on", "off", "true", "false", "yes", "no", "1", "0", NULL};
  const char *name = argv[*at], *next = *at + 1 < argc && !is_name(argv[*at + 1]) ? argv[*at + 1] : NULL;
  const Option *option = NULL;
  KRY_TRY(find_option(name, &option));
  if (!(option->jobs & 1U << arguments->job))
    return kry_error(KRY_ERR_ARGUMENT, "%s is an option of %s, not of %s", name, job_names[__builtin_ctz(option->jobs)],
                     job_names[arguments->job]);
  if (option->value && !next) return kry_error(KRY_ERR_ARGUMENT, "%s needs a value: %s", name, option->value);
  if (arguments->count + 6 > MAX_WORDS) return kry_error(KRY_ERR_ARGUMENT, "there are too many options");
  const char *log_file = next && strcmp(name, "-log_view") == 0 ? as_log_file(next, arguments) : NULL;
  bool takes_next = option->value || log_file || (next && is_any_of(next, truths));
  keep(arguments, name, log_file ? log_file : takes_next ? next : "on");
  *at += takes_next;
  return KRY_OK;
}

[[nodiscard]] static kry_status find_job(int argc, char **argv, Job *job) {
  *job = JOB_HELP;
  for (int at = 1; at < argc; at++)
    if (is_any_of(argv[at], (const char *[]){"-h", "-help", "--help", NULL})) return KRY_OK;
  if (argc < 2)
    return kry_error(KRY_ERR_ARGUMENT, "say what to do: solve, info, convert or devices; see kryloom -help");
  for (Job named = JOB_SOLVE; named <= JOB_DEVICES; named++)
    if (strcmp(argv[1], job_names[named]) == 0) *job = named;
  if (is_any_of(argv[1], (const char *[]){"-version", "--version", "version", NULL})) *job = JOB_VERSION;
  if (*job != JOB_HELP || strcmp(argv[1], "help") == 0) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT,
                   "unknown command '%s'; there are solve, info, convert and devices; see kryloom -help", argv[1]);
}

[[nodiscard]] static kry_status take_file(const char *word, Arguments *arguments) {
  if (arguments->job == JOB_DEVICES) return kry_error(KRY_ERR_ARGUMENT, "devices takes no file, such as '%s'", word);
  if (!arguments->file)
    arguments->file = word;
  else if (arguments->job != JOB_CONVERT)
    return kry_error(KRY_ERR_ARGUMENT, "'%s' and '%s' are two matrices; give b with -rhs", arguments->file, word);
  else if (!arguments->output)
    arguments->output = word;
  else
    return kry_error(KRY_ERR_ARGUMENT, "convert takes two files, and '%s' is a third", word);
  return KRY_OK;
}

kry_status parse_arguments(int argc, char **argv, Arguments *arguments) {
  *arguments = (Arguments){.rhs = "ones", .device = "auto", .count = 1, .words = {argv[0]}};
  KRY_TRY(find_job(argc, argv, &arguments->job));
  if (arguments->job < JOB_SOLVE) return KRY_OK;
  for (int at = 2; at < argc; at++)
    KRY_TRY(is_name(argv[at]) ? take_option(argc, argv, &at, arguments) : take_file(argv[at], arguments));
  if (arguments->job == JOB_CONVERT && arguments->gallery && !arguments->output) {
    arguments->output = arguments->file;
    arguments->file = NULL;
  }
  if (arguments->job == JOB_CONVERT && !arguments->output)
    return kry_error(KRY_ERR_ARGUMENT, "convert needs a file to read, or -gallery, and a file to write");
  if (arguments->file && arguments->gallery)
    return kry_error(KRY_ERR_ARGUMENT, "give the file '%s' or -gallery, not both", arguments->file);
  if (!arguments->file && !arguments->gallery && arguments->job == JOB_INFO)
    return kry_error(KRY_ERR_ARGUMENT, "info needs a file");
  if (!arguments->file && !arguments->gallery) arguments->gallery = "poisson7:32";
  return KRY_OK;
}
