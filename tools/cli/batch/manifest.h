/* What a batch is asked to do, as a manifest or the command line says it. Nothing here does I/O. */
#ifndef OW_TOOLS_CLI_BATCH_MANIFEST_H
#define OW_TOOLS_CLI_BATCH_MANIFEST_H

#include "../options.h"
#include "document.h"

/* A value that its option accepts. */
typedef struct Setting {
    const Option *option;
    /* As options_store takes them, but several fractions are a sweep. NULL for "not given". */
    char **texts;
    char *place; /* Its JSON path, or NULL on the command line. */
} Setting;

typedef struct Entry {
    char *model;         /* A model, or a folder of them; NULL after a fault. */
    char *place;         /* As in Setting. */
    GPtrArray *settings; /* Of Setting. */
} Entry;

typedef struct Manifest {
    char *output_dir;    /* Or NULL. */
    GPtrArray *defaults; /* Of Setting. Of two for one option, the later counts. */
    GPtrArray *entries;  /* Of Entry. */
} Manifest;

Manifest *manifest_new(void);
void manifest_free(Manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_free)

/* Adds every fault of the JSON in `data` to `faults`, and returns the rest, which may be empty. */
Manifest *manifest_parse(const char *data, size_t size, GPtrArray *faults);

Entry *manifest_add_entry(Manifest *manifest, const char *model, const char *place);
/* Adds the options that the command line gives each model to the defaults. */
void manifest_add_command_line(Manifest *manifest, const Options *options, GPtrArray *faults);

#endif
