/* From a model file of any format to a graph of the table's operators. */
#ifndef OW_FRONTENDS_LOAD_H
#define OW_FRONTENDS_LOAD_H

#include "frontends/frontend.h"
#include "rewrite/rewrite.h"

G_BEGIN_DECLS

/* Each list is NULL, or ends at a NULL. A name may be partial: see frontends/names.h. */
typedef struct OwLoadOptions {
    /* The values at which to cut the graph. `inputs` come first among the model's, which keeps
     * those of its own that it still needs; a constant becomes an input with a fallback. */
    const char *const *inputs, *const *outputs;
    const char *const *shapes; /* "NAME=2x?xn", or "NAME=" for a scalar. */
    const char *const *dtypes; /* "NAME=i32" */
    const char *signature, *weights;
    /* For the import phase: see OwRewriteOptions. */
    bool (*observe)(const OwRewriteEvent *event, void *data);
    bool (*tick)(void *data);
    void (*announce)(const char *path, void *data); /* See OwSource. */
    void *data;
} OwLoadOptions;

/* What a load found out besides the model. Start it zeroed. */
typedef struct OwLoadInfo {
    const char *format; /* The frontend's name, which is static. */
    /* The names of the file's constants, NULL-ended: giving one of them a value is an error that
     * should point to --inputs. */
    char **constants;
} OwLoadInfo;

void ow_load_info_clear(OwLoadInfo *info);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwLoadInfo, ow_load_info_clear)

/* Reads a file or folder, cuts the graph, infers its types and runs the import phase, for which it
 * first adds the format's rules to `rules` unless they are there. The model is in order. `options`
 * and `info` may be NULL. An error starts with the path. */
OwModel *ow_load_file(const char *path, const OwLoadOptions *options, OwRuleSet *rules,
                      OwLoadInfo *info, OwError **error);
/* The same for a model in memory, whose constants keep a reference to `bytes`. */
OwModel *ow_load_bytes(GBytes *bytes, const OwLoadOptions *options, OwRuleSet *rules,
                       OwLoadInfo *info, OwError **error);

/* Infers a model that is in order and of no foreign format, with the set's operators, and runs the
 * import phase if the user has rules for it. Of `options`, it reads the observer. */
bool ow_load_import_own(OwModel *model, const OwLoadOptions *options, OwRuleSet *rules,
                        OwError **error);

/* Adds every format's import rules, after which no load changes `rules`. */
bool ow_load_add_rules(OwRuleSet *rules, OwError **error);

/* Whether the content of `path` is that of a model, damaged or not. A .ow file is one. */
bool ow_is_model_file(const char *path);

G_END_DECLS

#endif
