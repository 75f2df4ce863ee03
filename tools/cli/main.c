/* The openwork command: finds the subcommand, runs it and reports how it ended. */
#include "cli.h"
#include "stop.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

static const Command *const commands[] = {
    &sparsify_command,       &batch_command,       &run_command,         &bench_command,
    &explain_command,        &inspect_command,     &convert_command,     &rules_list_command,
    &rules_lint_command,     &rules_check_command, &rules_apply_command, &backends_list_command,
    &backends_check_command,
};

static bool is_help(const char *word)
{
    return g_strv_contains((const char *const[]){"--help", "-h", "help", NULL}, word);
}

/* Lists the commands whose names start with `prefix`. */
static void print_help(const char *prefix)
{
    g_autoptr(Table) table = table_new("Commands:|");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (!g_str_has_prefix(commands[i]->name, prefix))
            continue;
        table_add(table, "  %s %s", commands[i]->name, commands[i]->operands);
        table_add(table, "%s", commands[i]->summary);
    }
    say("Usage: openwork COMMAND [OPTION...]\n\n"
        "Rewrites the dense operators of a model into sparse ones, and runs the result.\n\n");
    table_print(table);
    say("\n'openwork COMMAND --help' lists its options, and 'openwork --version' the version.\n"
        "Exit status: 0 done, 1 bad input or failure, 2 bad command line, 3 a check failed.\n");
}

/* Sets `*last` to the place in `words` of the last word of the command's name. */
static const Command *find_command(char **words, size_t *last)
{
    g_autofree char *two_words = g_strjoin(" ", words[0], words[1], NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        *last = strchr(commands[i]->name, ' ') != NULL;
        if (g_str_equal(commands[i]->name, *last ? two_words : words[0]) && words[*last])
            return commands[i];
    }
    return NULL;
}

static Status refuse_command(char **words, GError **error)
{
    g_autofree char *prefix = g_strconcat(words[0], " ", NULL);
    g_autoptr(GString) choices = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_has_prefix(commands[i]->name, prefix))
            g_string_append_printf(choices, "%s%s", choices->len ? ", " : "",
                                   commands[i]->name + strlen(prefix));
    }
    if (choices->len && words[1] && is_help(words[1])) {
        print_help(prefix);
        return STATUS_DONE;
    }
    if (choices->len)
        g_set_error(error, CLI_ERROR, STATUS_USAGE, "'%s' needs one of: %s", words[0],
                    choices->str);
    else
        g_set_error(error, CLI_ERROR, STATUS_USAGE,
                    "there is no command '%s'; see 'openwork --help'", words[0]);
    return STATUS_USAGE;
}

static Status run_command_line(char **words, GError **error)
{
    if (!words[0]) {
        g_set_error(error, CLI_ERROR, STATUS_USAGE, "no command; see 'openwork --help'");
        return STATUS_USAGE;
    }
    if (is_help(words[0])) {
        print_help("");
        return STATUS_DONE;
    }
    if (g_str_equal(words[0], "--version")) {
        say("openwork %s\n", ow_get_version());
        return STATUS_DONE;
    }
    size_t last;
    const Command *command = find_command(words, &last);
    if (!command)
        return refuse_command(words, error);

    g_auto(Options) options = {0};
    if (!options_parse(&options, command, words + last, error))
        return STATUS_USAGE;
    stop_after(options.timeout);
    g_autoptr(json_object) result = json_object_new_object();
    const Status status = command->run(&options, result, error);
    show_progress(NULL);
    if (*error)
        return (*error)->domain == CLI_ERROR ? (Status)(*error)->code : status;
    if (options.json)
        print_json(result);
    else
        command->show(result);
    return status;
}

int main(int argc, char **argv)
{
    /* Output is UTF-8 in every locale, and GLib's help is to know. */
    setlocale(LC_CTYPE, "C.UTF-8"); /* NOLINT(concurrency-mt-unsafe): there is one thread yet. */
    stop_install();

    g_autoptr(GError) error = NULL;
    const Status status = run_command_line(argv + (argc > 0), &error);
    if (error)
        warn("openwork: %s", error->message);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        warn("openwork: cannot write to standard output: %s", g_strerror(errno));
        return STATUS_FAILED;
    }
    return (int)status;
}
