/* The options of all commands, as one table, and their parsing. */
#include "options.h"

#include <math.h>
#include <string.h>

#define AT(field) offsetof(Options, field)

/* clang-format off */
static const Option table[] = {
    {TAKES_OUTPUT, TEXT, "output", AT(output), "OUT", "Write the result: .ow, .owt, .onnx, .mlir or .dot"},
    {FOR_SPARSIFY, FLAG, "check", AT(check), NULL, "Compare the result with the original by running both"},
    {FOR_SPARSIFY, TEXT, "report", AT(report), "FILE.html", "Write a report as one page"},
    {FOR_BATCH, TEXT, "output-dir", AT(output_dir), "DIR", "Write the models, their reports and the summary there"},
    {FOR_BATCH, COUNT, "jobs", AT(jobs), "N", "Models at a time (default: one for each core)"},
    {FOR_BATCH, FLAG, "dry-run", AT(dry_run), NULL, "Say what would run and why, and write nothing"},
    {FOR_BATCH, TEXT, "baseline", AT(baseline), "FILE", "Status 3 for what is worse than in this summary.json"},
    {FOR_BATCH, NUMBER, "max-slowdown", AT(max_slowdown), "F", "The slowdown that --baseline allows (default 0.2)"},
    {FOR_BATCH, TEXT, "shard", AT(shard), "I/N", "Run part I, from 1, of N"},
    {FOR_BATCH, FLAG, "merge", AT(merge), NULL, "Join the shards' summaries, which are the operands"},
    {FOR_EACH_MODEL, TEXT, "format", AT(format), "FORMAT", "Write ow (default), owt, onnx, mlir or dot"},
    {FOR_EACH_MODEL, FLAG, "bench", AT(bench), NULL, "Check each result, and time it against the original"},
    {FOR_RUN, TEXT, "output-dir", AT(output_dir), "DIR", "Write the outputs, as .npy or SciPy's .npz"},
    {FOR_RUN, PAIRS, "expect", AT(expected), "NAME=FILE", "Compare an output with a file"},
    {FOR_BENCH | FOR_EACH_MODEL, NUMBER, "seconds", AT(seconds), "S", "How long to measure (default 1)"},
    {FOR_BENCH, FLAG, "profile", AT(profile), NULL, "Also time each node"},
    {FOR_EXPLAIN, TEXT, "rule", AT(rule), "NAME", "Show where a rule fired, and where it nearly did"},
    {FOR_INSPECT, FLAG, "verify", AT(verify), NULL, "Compare a .ow file with its checksum"},
    {FOR_CONVERT, FLAG, "edges", AT(edges), NULL, "Read an edge list: an adjacency, or for .npy an edge index"},
    {FOR_CONVERT, FLAG, "undirected", AT(undirected), NULL, "With --edges: each edge once in both directions"},
    {FOR_CONVERT, COUNT, "nodes", AT(nodes), "N", "With --edges: the number of nodes"},
    {FOR_BACKENDS_CHECK, TEXT, "only", AT(only), "NAME", "Try one operator, layer or rule"},
    {FOR_RULES_CHECK | FOR_BACKENDS_CHECK, FLAG, "allow-unchecked", AT(allow_unchecked), NULL, "Accept what cannot be exercised"},
    {TAKES_SAVING, FLAG, "dense-weights", AT(dense_weights), NULL, "In .onnx, use no sparse initializers"},

    {FOR_SPARSIFY, FRACTION, "prune", AT(prune), "F", "First set this share of each weight to 0, which changes the answers"},
    {FOR_SPARSIFY, FLAG, "prune-global", AT(prune_global), NULL, "The share holds for all weights together"},
    {FOR_SPARSIFY, TEXT, "pattern", AT(pattern), "PATTERN", "Prune unstructured (default), N:M such as 2:4, 4x1 or channels"},
    {FOR_SPARSIFY, NAMES, "prune-only", AT(prune_only), "NAME,...", "Prune these weights, in place of the usual ones"},
    {FOR_SPARSIFY, NAMES, "prune-skip", AT(prune_skip), "NAME,...", "Do not prune these weights"},
    {FOR_SPARSIFY, TEXT, "calibration", AT(calibration), "PATH", "Fit the weights that remain to these samples"},
    {FOR_SPARSIFY, NUMBER, "max-drift", AT(max_drift), "D", "Prune as much as keeps 1 - cosine within D"},

    {TAKES_SPARSIFYING, PAIRS, "arg", AT(arguments), "NAME=FORMAT", "Declare an input, by name or index, csr, csc or coo"},
    {TAKES_SPARSIFYING, NAMES, "args", AT(argument_list), "FORMAT,...", "The formats of all inputs, in order"},
    {TAKES_SPARSIFYING, FRACTION, "min-sparsity", AT(min_sparsity), "F", "The zeros that make a weight sparse (default 0.5)"},
    {TAKES_SPARSIFYING, FLAG, "strict", AT(strict), NULL, "Keep 0 times NaN or infinity as NaN"},
    {TAKES_SPARSIFYING, FLAG, "no-densify", AT(no_densify), NULL, "Fail if a sparse value has to be made dense"},
    {TAKES_SPARSIFYING, FLAG, "dense-outputs", AT(dense_outputs), NULL, "Make every output dense"},
    {TAKES_DENSE, FLAG, "dense", AT(dense), NULL, "Do not sparsify"},

    {TAKES_INPUTS, PAIRS, "input", AT(inputs), "NAME=FILE", "Give an input"},
    {TAKES_INPUTS, TEXT, "samples", AT(samples), "PATH", "All inputs in one .npz, or a folder of those"},
    {TAKES_INPUTS, TEXT, "backend", AT(backend), "NAME", "cpu (default), reference, or a plugin's name or path"},
    {TAKES_INPUTS, COUNT, "threads", AT(threads), "N", "Threads (default: the cores that are allowed)"},
    {TAKES_INPUTS, SIZE, "max-memory", AT(max_memory), "SIZE", "Refuse a value larger than this, such as 4G"},
    {TAKES_TOLERANCE, NUMBER, "rtol", AT(rtol), "R", "The relative tolerance of comparisons"},
    {TAKES_TOLERANCE, NUMBER, "atol", AT(atol), "A", "The absolute tolerance of comparisons"},

    {TAKES_MODEL, PAIRS, "shape", AT(shapes), "NAME=2x?x8", "Give an input's shape"},
    {TAKES_MODEL, PAIRS, "dtype", AT(dtypes), "NAME=i32", "Give an input's element type"},
    {TAKES_MODEL, TEXT, "weights", AT(weights), "FILE", "MXNet, OpenVINO, SavedModel: read the weights from this file"},
    {TAKES_MODEL, TEXT, "signature", AT(signature), "NAME", "SavedModel, TFLite: load this signature"},
    {TAKES_MODEL, NAMES, "inputs", AT(cut_inputs), "A,B", "Cut the graph: these values become inputs"},
    {TAKES_MODEL, NAMES, "outputs", AT(cut_outputs), "C,D", "Cut the graph: these values are the outputs"},
    {TAKES_RULES, TEXTS, "rules", AT(rules), "PATH", "Add a rule file, or a folder of them"},
    {TAKES_RULES, TEXTS, "disable-rule", AT(disabled_rules), "NAME", "Turn a rule off"},
    {TAKES_MODEL, FLAG, "trace", AT(trace), NULL, "Print each rewrite on standard error"},
    {0, NUMBER, "timeout", AT(timeout), "SECONDS", "Fail when this much time has passed"},
    {0, FLAG, "json", AT(json), NULL, "Print one JSON object in place of the tables"},
};
/* clang-format on */

enum { N_OPTIONS = G_N_ELEMENTS(table) };

const Option *option_at(size_t index)
{
    return index < N_OPTIONS ? &table[index] : NULL;
}

bool option_is_passed(const Option *option, const Command *target)
{
    return target &&
           (option->takes & (target->takes | FOR_EACH_MODEL) || option->offset == AT(timeout));
}

bool option_reads_file(const Option *option)
{
    return option->value &&
           (g_str_has_suffix(option->value, "FILE") || g_str_has_suffix(option->value, "PATH"));
}

static void *field_of(Options *options, const Option *option)
{
    return (char *)options + option->offset;
}

static bool refuse(const Option *option, const char *text, const char *wanted, GError **error)
{
    return fail(error, STATUS_USAGE, "--%s needs %s, not '%s'", option->name, wanted, text);
}

/* Sets `*end` to what follows the number. */
static bool read_number(const char *text, double *number, char **end)
{
    *number = g_ascii_strtod(text, end);
    return *end != text && isfinite(*number) && *number >= 0;
}

/* 512, 100k, 1.5GB, 2GiB. */
static bool read_size(const char *text, int64_t *bytes)
{
    static const char prefixes[] = "kmgt";
    double number;
    char *unit;
    if (!read_number(text, &number, &unit))
        return false;
    const char *prefix = *unit ? strchr(prefixes, g_ascii_tolower(*unit)) : NULL;
    if (prefix) {
        const bool binary = unit[1] == 'i';
        number *= pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        unit += 1 + binary;
    }
    if ((*unit && g_ascii_strcasecmp(unit, "b") != 0) || number < 1 || number >= 0x1p63)
        return false;
    *bytes = (int64_t)number;
    return true;
}

static bool store_number(const Option *option, const char *text, double *field, GError **error)
{
    const bool fraction = option->kind == FRACTION;
    char *end;
    if (read_number(text, field, &end) && !*end && (!fraction || *field <= 1))
        return true;
    return refuse(option, text, fraction ? "a number from 0 to 1" : "a number of 0 or more", error);
}

static bool store_names(const Option *option, char **texts, char ***field, GError **error)
{
    g_autofree char *joined = g_strjoinv(",", texts);
    *field = g_strsplit(joined, ",", -1);
    if (!**field || g_strv_contains((const char *const *)*field, ""))
        return refuse(option, joined, option->value, error);
    return true;
}

/* Where only one occurrence counts, that is the last. */
bool options_store(Options *options, const Option *option, char **texts, GError **error)
{
    void *field = field_of(options, option);
    const char *text = *texts ? texts[g_strv_length(texts) - 1] : "";
    switch (option->kind) {
    case FLAG:
        *(gboolean *)field = TRUE;
        return true;
    case TEXT:
        *(char **)field = g_strdup(text);
        return *text || refuse(option, text, option->value, error);
    case PAIRS:
    case TEXTS:
        *(char ***)field = g_strdupv(texts);
        for (size_t i = 0; texts[i] && option->kind == PAIRS; i++) {
            if (!strchr(texts[i], '='))
                return refuse(option, texts[i], option->value, error);
        }
        return true;
    case NAMES:
        return store_names(option, texts, field, error);
    case COUNT:
        return g_ascii_string_to_signed(text, 10, 1, INT64_MAX, field, NULL) ||
               refuse(option, text, "a whole number of 1 or more", error);
    case SIZE:
        return read_size(text, field) || refuse(option, text, "a size such as 500M or 4GiB", error);
    default:
        return store_number(option, text, field, error);
    }
}

void options_init(Options *options)
{
    for (const Option *option = table; option < table + N_OPTIONS; option++) {
        if (option->kind == NUMBER || option->kind == FRACTION)
            *(double *)field_of(options, option) = -1;
        else if (option->kind == COUNT || option->kind == SIZE)
            *(int64_t *)field_of(options, option) = -1;
    }
}

/* Some options mean another thing to a command that hands them to workers. */
static const char *help_for(const Option *option, const Command *command)
{
    if (!command->passes_to)
        return option->help;
    switch (option->offset) {
    case AT(output):
        return "Name the result in the output folder";
    case AT(report):
        return "Name the report in the output folder";
    case AT(max_memory):
        return "Fail a model whose worker holds more than this, such as 4G";
    case AT(timeout):
        return "Fail a model that takes longer (default 3600; 0 is no limit)";
    default:
        return option->help;
    }
}

/* Values are taken as file names, which GLib leaves as they are in every locale. */
static GOptionEntry entry_for(const Option *option, const Command *command, Options *options,
                              char ***texts)
{
    const bool flag = option->kind == FLAG;
    return (GOptionEntry){
        .long_name = option->name,
        .short_name = option->offset == AT(output) ? 'o' : '\0',
        .arg = flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
        .arg_data = flag ? field_of(options, option) : texts,
        .description = help_for(option, command),
        .arg_description = option->value,
    };
}

/* Sets the flags and the operands, and texts[i] to the values of the other options. */
static bool split_words(Options *options, const Command *command, char **argv, char **texts[],
                        GError **error)
{
    GOptionEntry entries[N_OPTIONS + 2] = {{
        .long_name = G_OPTION_REMAINING,
        .arg = G_OPTION_ARG_FILENAME_ARRAY,
        .arg_data = &options->operands,
    }};
    size_t count = 1;
    for (size_t i = 0; i < N_OPTIONS; i++) {
        if (!table[i].takes || (table[i].takes & command->takes) ||
            option_is_passed(&table[i], command->passes_to))
            entries[count++] = entry_for(&table[i], command, options, &texts[i]);
    }
    g_autofree char *name = g_strconcat("openwork ", command->name, NULL);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) fault = NULL;
    if (!g_option_context_parse_strv(context, &words, &fault))
        return fail(error, STATUS_USAGE, "%s; see '%s --help'", fault->message, name);
    return true;
}

static bool check_operands(const Options *options, const Command *command, GError **error)
{
    const unsigned count = g_strv_length(options->operands);
    if (count < command->min_operands)
        return fail(error, STATUS_USAGE, "'%s' needs %s; see 'openwork %s --help'", command->name,
                    command->operands, command->name);
    if (count > command->max_operands)
        return fail(error, STATUS_USAGE, "'%s' is one operand too many; see 'openwork %s --help'",
                    options->operands[command->max_operands], command->name);
    return true;
}

bool options_check(const Options *options, GError **error)
{
    return !options->arguments || !options->argument_list ||
           fail(error, STATUS_USAGE, "--arg and --args cannot be mixed; use one of them");
}

bool options_parse(Options *options, const Command *command, char **argv, GError **error)
{
    options_init(options);
    options->passed = g_new0(char **, N_OPTIONS);
    char **texts[N_OPTIONS] = {0};
    bool parsed = split_words(options, command, argv, texts, error);
    for (size_t i = 0; i < N_OPTIONS; i++) {
        if (table[i].kind == FLAG && *(gboolean *)field_of(options, &table[i]))
            texts[i] = g_new0(char *, 1);
        if (option_is_passed(&table[i], command->passes_to))
            options->passed[i] = g_steal_pointer(&texts[i]);
        if (parsed && texts[i])
            parsed = options_store(options, &table[i], texts[i], error);
        g_strfreev(texts[i]);
    }
    if (!options->operands)
        options->operands = g_new0(char *, 1);
    return parsed && options_check(options, error) && check_operands(options, command, error);
}

/* Two rows may share a field. */
void options_clear(Options *options)
{
    for (size_t i = 0; i < N_OPTIONS; i++) {
        if (table[i].kind == TEXT)
            g_clear_pointer((char **)field_of(options, &table[i]), g_free);
        else if (table[i].kind == TEXTS || table[i].kind == PAIRS || table[i].kind == NAMES)
            g_clear_pointer((char ***)field_of(options, &table[i]), g_strfreev);
        if (options->passed)
            g_strfreev(options->passed[i]);
    }
    g_free(options->passed);
    g_strfreev(options->operands);
}
