/* What a model format provides. A frontend only parses: rules/import/ lowers what it leaves. */
#ifndef OW_FRONTENDS_FRONTEND_H
#define OW_FRONTENDS_FRONTEND_H

#include "ir/graph.h"
#include "rewrite/rule.h"

G_BEGIN_DECLS

typedef struct OwSource {
    const char *path; /* NULL for a buffer. */
    GBytes *bytes;    /* The file; NULL for a folder. */
    /* NULL-ended, or NULL: the values at which the caller will cut the graph. */
    const char *const *inputs, *const *outputs;
    const char *signature, *weights; /* NULL unless the user chose one. */
    /* Optional: is told of each path on which the model depends, before that is looked at. */
    void (*announce)(const char *path, void *data);
    void *data;
} OwSource;

static inline void ow_source_announce(const OwSource *source, const char *path)
{
    if (source->announce)
        source->announce(path, source->data);
}

typedef struct OwFrontend {
    const char *name;    /* Its rule files are those whose names start with "import/NAME". */
    const char *library; /* Optional: a rule file of functions that it shares with other formats. */
    bool (*recognize)(const OwSource *source);
    /* Gives a graph whose types need not be inferred yet. The error need not name the file. */
    OwModel *(*read)(const OwSource *source, OwError **error);
    /* Optional: adds the import rules that are written in C. */
    void (*add_rules)(OwRuleSet *rules);
    /* Optional, after the import phase: gives opaque nodes the types that the file declares for
     * them. Returns whether it gave any. */
    bool (*add_hints)(OwModel *model, const OwSource *source);
    /* The format is another program's: its graph goes through the import phase, and nothing has
     * been folded for the sizes of its inputs, so the user may change them. */
    bool imports;
    /* Its rules need the rank of every input, which its files may leave out. */
    bool needs_shapes;
    /* It heeds these fields of the source. Where it does not, to give them is an error. */
    bool takes_weights, takes_signature;
} OwFrontend;

/* Whether `bytes` are what Git LFS leaves in place of a file that has not been fetched. */
bool ow_is_lfs_pointer(GBytes *bytes);

G_END_DECLS

#endif
