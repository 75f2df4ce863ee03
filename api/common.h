/* What the public functions share: options, observers, a model's origin, and JSON results. */
#ifndef OW_API_COMMON_H
#define OW_API_COMMON_H

#include "frontends/load.h"
#include <json.h>
#include <openwork/openwork.h>

G_BEGIN_DECLS

/* Copies the caller's options, or the defaults for NULL. Refuses an unknown version. */
bool ow_options_copy(void *copy, const void *given, size_t size, OwError **error);

typedef struct OwListener {
    OwObserver observer; /* May be NULL. */
    void *data;
} OwListener;

/* Fails if the observer cancels. */
bool ow_listener_begin_pass(const OwListener *listener, const char *pass, OwError **error);
/* An `observe` for OwRewriteOptions, whose data is an OwListener. */
bool ow_listener_observe(const OwRewriteEvent *event, void *listener);
void ow_listener_announce(const OwListener *listener, const char *path);
/* False if the observer cancels. */
bool ow_listener_tick(const OwListener *listener);
void ow_listener_note(const OwListener *listener, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* `notes` holds strings. */
void ow_listener_note_all(const OwListener *listener, const GPtrArray *notes);

/* A rewrite of the import phase. The strings are the model's. */
typedef struct OwImport {
    const char *rule, *node, *op;
} OwImport;

/* Every model that the API hands out has one. */
typedef struct OwOrigin {
    char *path; /* NULL for a model from memory. */
    OwLoadInfo info;
    OwRuleSet *rules;
    GArray *imports;     /* Of OwImport. */
    const char *pruning; /* The description from ow_model_prune, or NULL. */
} OwOrigin;

/* An empty model with an origin. `rules` is NULL for the shipped ones. */
OwModel *ow_model_new_with_rules(OwRuleSet *rules, OwError **error);
/* Does for one of those, once it is built, what loading does. */
bool ow_model_import(OwModel *model, OwListener *listener, OwError **error);

static inline OwValue *ow_model_input(const OwModel *model, size_t index)
{
    return (OwValue *)g_ptr_array_index(model->graph->arguments, index);
}

/* Like ow_model_find_input, and says how a constant of that name can become an input. */
OwValue *ow_model_require_input(const OwModel *model, const char *name, OwError **error);
/* Whether `name` stands for the indices, values and shape of a tf.SparseTensor. */
bool ow_model_has_sparse_parts(const OwModel *model, const char *name);

/* An array of references to tensors that are all NULL at first, which it drops at its end. */
GPtrArray *ow_tensor_array_new(size_t count);

static inline OwTensor **ow_tensor_array_items(const GPtrArray *array)
{
    return (OwTensor **)array->pdata;
}

/* The share of the elements of its dense form that are 0. */
double ow_tensor_get_zero_share(OwTensor *tensor);
/* Whether a value or the fill is of that kind, such as FP_NAN. */
bool ow_tensor_holds(const OwTensor *tensor, int kind);

/* The outputs, from ow_tensor_array_new. Unless `listener` is NULL, it takes the place of
 * ow_runner_watch: it gets ticks, and may cancel the run. */
GPtrArray *ow_runner_run_sample(OwRunner *runner, OwTensor *const *sample,
                                const OwListener *listener, OwError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* These add a member to `object`, or an element if it is an array and `key` is NULL. Text is made
 * valid UTF-8; NULL, NaN and the infinities become null. */
void ow_json_add_text(json_object *object, const char *key, const char *text);
void ow_json_take_text(json_object *object, const char *key, char *text);
void ow_json_add_int(json_object *object, const char *key, int64_t number);
void ow_json_add_number(json_object *object, const char *key, double number);
void ow_json_add_bool(json_object *object, const char *key, bool flag);
/* These lend what they add. */
json_object *ow_json_take(json_object *object, const char *key, json_object *value);
json_object *ow_json_add_object(json_object *object, const char *key);
json_object *ow_json_add_array(json_object *object, const char *key);
/* "" for a member that is absent or null. */
const char *ow_json_get_text(json_object *object, const char *key);
char *ow_json_to_string(json_object *object);

/* Adds {name, type} to an array, and lends it. */
json_object *ow_json_add_value(json_object *array, const char *name, const OwValue *value);
/* Counts the operators of `nodes` that the table lacks. */
void ow_json_add_unknown_operators(json_object *object, const GPtrArray *nodes);

/* How often each name occurs. The names are borrowed. */
typedef GTree OwCounts;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwCounts, g_tree_unref)
OwCounts *ow_counts_new(void);
void ow_counts_add(OwCounts *counts, const char *name);
/* As an array of {name, count}, sorted by name, which it lends. */
json_object *ow_json_add_counts(json_object *object, const char *key, OwCounts *counts);

G_END_DECLS

#endif
