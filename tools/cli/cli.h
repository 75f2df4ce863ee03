/* What the commands share. Each builds one JSON object, which is printed or shown as tables. */
#ifndef OW_TOOLS_CLI_CLI_H
#define OW_TOOLS_CLI_CLI_H

#include <glib.h>
#include <json.h>
#include <openwork/openwork.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwTensor, ow_tensor_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwRuleSet, ow_rule_set_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwModel, ow_model_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwReport, ow_report_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwProgram, ow_program_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwRunner, ow_runner_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

typedef enum Status { STATUS_DONE, STATUS_FAILED, STATUS_USAGE, STATUS_DIFFERS } Status;

#define CLI_ERROR g_quark_from_static_string("openwork-cli")
/* Sets `*error` and is false. A Status as its code becomes the exit status. */
#define fail(error, status, ...) (g_set_error((error), CLI_ERROR, (status), __VA_ARGS__), false)

/* options.c */

/* The sets of options that a command may take. */
typedef enum Takes {
    TAKES_RULES = 1 << 0,
    TAKES_MODEL = 1 << 1,
    TAKES_SPARSIFYING = 1 << 2,
    TAKES_INPUTS = 1 << 3,
    TAKES_TOLERANCE = 1 << 4,
    TAKES_DENSE = 1 << 5,
    TAKES_OUTPUT = 1 << 6,
    TAKES_SAVING = 1 << 7,
    FOR_SPARSIFY = 1 << 8,
    FOR_RUN = 1 << 9,
    FOR_BENCH = 1 << 10,
    FOR_EXPLAIN = 1 << 11,
    FOR_INSPECT = 1 << 12,
    FOR_CONVERT = 1 << 13,
    FOR_RULES_CHECK = 1 << 14,
    FOR_BATCH = 1 << 15,
    FOR_EACH_MODEL = 1 << 16, /* Of a batch. */
    FOR_BACKENDS_CHECK = 1 << 17,
} Takes;

/* Lists are NULL or NULL-ended, and a number that was not given is negative. */
typedef struct Options {
    char **operands; /* Never NULL. */
    char **rules, **disabled_rules;
    char **shapes, **dtypes, **cut_inputs, **cut_outputs;
    char *weights, *signature;
    char **arguments, **argument_list;
    char **inputs, **expected;
    char *samples, *backend, *output, *output_dir, *report, *rule, *only;
    double min_sparsity, rtol, atol, seconds, timeout;
    int64_t threads, max_memory, nodes;
    gboolean json, trace, strict, no_densify, dense_outputs, dense, dense_weights;
    gboolean check, profile, verify, edges, undirected, allow_unchecked;
    /* Pruning. */
    char **prune_only, **prune_skip;
    char *pattern, *calibration;
    double prune, max_drift;
    gboolean prune_global;
    /* Batches. */
    char *baseline, *shard, *format;
    double max_slowdown;
    int64_t jobs;
    gboolean dry_run, merge, bench;
    char ***passed; /* For each row of the table, the texts that are passed on unread, or NULL. */
    /* Optional: is told of each file that loading the model depends on. */
    void (*on_file)(const char *path, void *data);
    void *on_file_data;
} Options;

typedef struct Command {
    const char *name;     /* One word or two. */
    const char *operands; /* As the help shows them. */
    const char *summary;
    unsigned min_operands, max_operands;
    unsigned takes;
    const struct Command *passes_to; /* Optional: it takes this one's options too, for that. */
    /* Fills in `result`, an empty object, unless it sets `*error`. */
    Status (*run)(const Options *options, json_object *result, GError **error);
    void (*show)(json_object *result);
} Command;

extern const Command sparsify_command, batch_command, run_command, bench_command, explain_command,
    inspect_command, convert_command, rules_list_command, rules_lint_command, rules_check_command,
    rules_apply_command, backends_list_command, backends_check_command;

/* `argv[0]` is the last word of the command's name. For --help, prints that and exits. */
bool options_parse(Options *options, const Command *command, char **argv, GError **error);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

/* Refuses what `sparsify` would, without looking at any file. */
bool sparsify_check_options(const Options *options, GError **error);

/* steps.c: the library's calls, as the options ask for them. */

/* Prints notes, --trace and, on a terminal, progress. `options` is an Options. */
bool observe(const OwEvent *event, void *options);
/* The shipped rules and those of --rules, without those of --disable-rule. */
OwRuleSet *load_rules(const Options *options, GError **error);
/* With `rules`, or those of load_rules if that is NULL. */
OwModel *load_model(const Options *options, const char *path, OwRuleSet *rules, GError **error);
/* For a command that rewrites no further: notes the rules of --rules that it leaves unused. */
OwModel *load_as_it_is(const Options *options, const char *path, GError **error);
OwModelOptions model_options(const Options *options, OwRuleSet *rules);
OwSparsifyOptions sparsify_options(const Options *options);
OwProgramOptions program_options(const Options *options);
OwSaveOptions save_options(const Options *options);
/* The model is the first operand. */
OwModel *load_and_sparsify(const Options *options, OwReport **report, GError **error);
/* These set the result's "output", for show_written. `path` may be NULL, for no file. */
bool save_model(const Options *options, const OwModel *model, const char *path, json_object *result,
                GError **error);
void set_written(json_object *result, const char *path);
/* For a file that is not a model: fails if an option would be ignored. */
bool refuse_model_options(const Options *options, const char *path, GError **error);
/* The names in a folder, sorted, without the hidden ones. */
char **list_folder(const char *path, GError **error);

/* show.c: parts of results that several commands show. */

/* The result's "tensors". `files`, which may be NULL, has a path for each name. */
void show_tensors(json_object *result, const char *heading, json_object *files);
/* An array of {name, count}. */
void show_counts(json_object *result, const char *key);
void show_cause(json_object *row);
void show_generated(json_object *result);
void show_unknown_operators(json_object *result);
void show_written(json_object *result);
/* The lines of `text`, in a column beside `heading`. */
void show_indented(const char *heading, const char *text);

/* print.c. All of it escapes what a terminal would act on. */

/* To standard output. The arguments, too, may hold line breaks. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* A line on standard error. */
void warn(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Replaces the line of progress, if standard error is a terminal. NULL removes it. */
void show_progress(const char *text);
void print_json(json_object *object);

typedef struct Table Table;

/* `columns` has the headings, separated by '|'. One that starts with '>' is aligned right. */
Table *table_new(const char *columns);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)
/* Adds the next cell, row by row. */
void table_add(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Prints nothing if it has no rows. */
void table_print(const Table *table);

/* Numbers for people, which last until the end of the expression: format_bytes(n).text. */
typedef struct Figure {
    char text[32];
} Figure;

Figure format_figure(const char *format, ...) G_GNUC_PRINTF(1, 2);
Figure format_bytes(double bytes);
Figure format_count(double count);
Figure format_share(double share);
const char *plural(double count);

/* result.c. A key that is absent reads as NULL, "", 0, false or an empty array. */

json_object *get(json_object *object, const char *key);
const char *get_text(json_object *object, const char *key);
double get_number(json_object *object, const char *key);
bool get_flag(json_object *object, const char *key);
size_t get_length(json_object *object, const char *key);
json_object *get_item(json_object *object, const char *key, size_t index);

/* NULL becomes null. */
void set_text(json_object *object, const char *key, const char *text);
void set_number(json_object *object, const char *key, double number);
void set_flag(json_object *object, const char *key, bool flag);
/* Adds `value`, which it takes, and lends it back. */
json_object *set(json_object *object, const char *key, json_object *value);
/* These take JSON from the library. The second moves its members into `object`. */
json_object *take_json(char *text);
void take_members(json_object *object, char *text);

#endif
