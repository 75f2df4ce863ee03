/* The table of options, for a command that passes options on or gets them from a file. */
#ifndef OW_TOOLS_CLI_OPTIONS_H
#define OW_TOOLS_CLI_OPTIONS_H

#include "cli.h"

typedef enum Kind {
    FLAG,     /* gboolean */
    TEXT,     /* char * */
    TEXTS,    /* char **, from an option that repeats */
    PAIRS,    /* The same, each with a '=' */
    NAMES,    /* char **, from lists with commas */
    NUMBER,   /* double, at least 0 */
    FRACTION, /* double, from 0 to 1 */
    COUNT,    /* int64_t, at least 1 */
    SIZE,     /* int64_t, in bytes */
} Kind;

typedef struct Option {
    unsigned takes; /* 0 for every command. */
    Kind kind;
    const char *name;
    size_t offset;
    const char *value; /* Ends in FILE or PATH if the option names something that is read. */
    const char *help;
} Option;

/* NULL past the last. */
const Option *option_at(size_t index);
/* Whether a command that passes options to `target` leaves this one to each of its models. */
bool option_is_passed(const Option *option, const Command *target);
bool option_reads_file(const Option *option);

void options_init(Options *options);
/* Sets an option, once. `texts` has the value of each occurrence, and none for a flag. */
bool options_store(Options *options, const Option *option, char **texts, GError **error);
/* Refuses options that contradict each other. */
bool options_check(const Options *options, GError **error);

#endif
