/* The inputs that --input and --samples give. */
#ifndef OW_TOOLS_CLI_SAMPLES_H
#define OW_TOOLS_CLI_SAMPLES_H

#include "cli.h"

/* Tensors for each of a model's inputs or outputs, NULL at first. */
typedef struct Sample {
    char *name; /* That of its file, if it is one of a folder; else NULL. */
    size_t count;
    OwTensor **tensors;
} Sample;

Sample *sample_new(size_t count);
void sample_empty(Sample *sample);
void sample_free(Sample *sample);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sample, sample_free)

/* Of Sample: one for each file of --samples, or else just one. Each has those of --input too. */
GPtrArray *read_samples(const Options *options, const OwModel *model, GError **error);
/* The tensors of each Sample, as the library takes them; for g_free. */
OwTensor *const **list_tensors(const GPtrArray *samples);
/* Splits NAME=FILE, either of which may hold a '=', and returns the name. */
char *split_pair(const char *pair, const char **file);

#endif
