/* Loading and saving models, and their inputs and outputs. */
#include "api/common.h"
#include "api/labels.h"
#include "exporters/export.h"
#include "frontends/names.h"
#include "frontends/ow/ow.h"

#include <openwork/rules.h>

static void origin_free(void *data)
{
    OwOrigin *origin = data;
    g_free(origin->path);
    ow_load_info_clear(&origin->info);
    ow_rule_set_unref(origin->rules);
    g_array_unref(origin->imports);
    g_free(origin);
}

/* Backends and exporters bring their own rules, so these would be ignored. */
static bool refuse_target_rules(const OwRuleSet *rules, OwError **error)
{
    const GPtrArray *all = ow_rule_set_get_rules(rules);
    for (size_t i = 0; i < all->len; i++) {
        const OwRule *rule = all->pdata[i];
        if (rule->phase == OW_PHASE_TARGET && !rule->disabled)
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "rule '%s' has the phase 'target', which is for a backend's own rules; "
                           "give it the phase 'simplify' or 'sparsify'",
                           rule->name);
    }
    return true;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwOrigin, origin_free)

static OwOrigin *origin_new(const char *path, OwRuleSet *rules, OwError **error)
{
    g_autoptr(OwOrigin) origin = g_new0(OwOrigin, 1);
    origin->path = g_strdup(path);
    origin->imports = g_array_new(FALSE, FALSE, sizeof(OwImport));
    origin->rules = rules ? ow_rule_set_ref(rules) : ow_rule_set_new_shipped(error);
    return origin->rules && refuse_target_rules(origin->rules, error) ? g_steal_pointer(&origin)
                                                                      : NULL;
}

static OwModel *take_origin(OwModel *model, OwOrigin *origin)
{
    model->origin = origin;
    ow_model_keep(model, origin, origin_free);
    return model;
}

typedef struct Importer {
    OwListener *listener;
    GArray *imports;
} Importer;

static bool observe_import(const OwRewriteEvent *event, void *data)
{
    const Importer *importer = data;
    const OwNode *root = event->roots[0];
    const OwImport import = {event->rule->name, ow_node_get_label(root), root->op->name};
    g_array_append_val(importer->imports, import);
    return ow_listener_observe(event, importer->listener);
}

static bool tick(void *importer)
{
    return ow_listener_tick(((const Importer *)importer)->listener);
}

static void announce(const char *path, void *importer)
{
    ow_listener_announce(((const Importer *)importer)->listener, path);
}

/* From `bytes` if `path` is NULL. */
static OwModel *load(const char *path, GBytes *bytes, const OwModelOptions *given, OwError **error)
{
    OwModelOptions options;
    if (!ow_options_copy(&options, given, sizeof options, error))
        return NULL;
    OwListener listener = {options.observer, options.observer_data};
    g_autoptr(OwOrigin) origin = origin_new(path, options.rules, error);
    if (!origin || !ow_listener_begin_pass(&listener, "import", error))
        return NULL;

    const OwLoadOptions loading = {
        .inputs = options.inputs,
        .outputs = options.outputs,
        .shapes = options.shapes,
        .dtypes = options.dtypes,
        .weights = options.weights,
        .signature = options.signature,
        .observe = observe_import,
        .tick = tick,
        .announce = announce,
        .data = &(Importer){&listener, origin->imports},
    };
    OwModel *model = path ? ow_load_file(path, &loading, origin->rules, &origin->info, error)
                          : ow_load_bytes(bytes, &loading, origin->rules, &origin->info, error);
    return model ? take_origin(model, g_steal_pointer(&origin)) : NULL;
}

OwModel *ow_model_new_with_rules(OwRuleSet *rules, OwError **error)
{
    OwOrigin *origin = origin_new(NULL, rules, error);
    if (!origin)
        return NULL;
    origin->info.format = "builder";
    g_autoptr(OwModel) model = take_origin(ow_model_new(), origin);
    return ow_model_declare_ops(model, origin->rules, error) ? g_steal_pointer(&model) : NULL;
}

bool ow_model_import(OwModel *model, OwListener *listener, OwError **error)
{
    const OwLoadOptions options = {.observe = observe_import,
                                   .tick = tick,
                                   .data = &(Importer){listener, model->origin->imports}};
    return ow_listener_begin_pass(listener, "import", error) && ow_model_tidy(model, error) &&
           ow_load_import_own(model, &options, model->origin->rules, error);
}

OwModel *ow_model_new_from_file(const char *path, const OwModelOptions *options, OwError **error)
{
    return load(path, NULL, options, error);
}

OwModel *ow_model_new_from_memory(const void *data, size_t size, const OwModelOptions *options,
                                  OwError **error)
{
    void *copy = ow_try_alloc(size, 1, error);
    if (!copy)
        return NULL;
    if (size)
        memcpy(copy, data, size);
    g_autoptr(GBytes) bytes = g_bytes_new_take(copy, size);
    return load(NULL, bytes, options, error);
}

/* Of `model` and `tensor`, one is NULL. */
static bool save(const OwModel *model, OwTensor *tensor, const char *path,
                 const OwSaveOptions *given, OwError **error)
{
    OwSaveOptions options;
    if (!ow_options_copy(&options, given, sizeof options, error))
        return false;
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    const OwExportOptions exporting = {.dense_weights = options.dense_weights, .notes = notes};
    if (model ? !ow_export_model(model, path, &exporting, error)
              : !ow_export_tensor(tensor, path, &exporting, error))
        return false;
    ow_listener_note_all(&(OwListener){options.observer, options.observer_data}, notes);
    return true;
}

bool ow_model_save(const OwModel *model, const char *path, const OwSaveOptions *options,
                   OwError **error)
{
    return save(model, NULL, path, options, error);
}

bool ow_tensor_save(OwTensor *tensor, const char *path, const OwSaveOptions *options,
                    OwError **error)
{
    return save(NULL, tensor, path, options, error);
}

bool ow_model_can_save(const char *path, OwError **error)
{
    return ow_export_probe(path, true, error);
}

bool ow_tensor_can_save(const char *path, OwError **error)
{
    return ow_export_probe(path, false, error);
}

bool ow_file_is_model(const char *path)
{
    return ow_is_model_file(path);
}

bool ow_file_verify(const char *path, OwError **error)
{
    g_autoptr(GBytes) bytes = ow_read_file(path, error);
    if (!bytes)
        return false;
    if (!ow_frontend_ow.recognize(&(OwSource){.path = path, .bytes = bytes}))
        return ow_fail(error, OW_ERROR_ARGUMENT, "%s: only a .ow file has a checksum", path);
    if (ow_verify_checksum(bytes, error))
        return true;
    g_prefix_error(error, "%s: ", path);
    return false;
}

const char *ow_model_get_format(const OwModel *model)
{
    return model->origin->info.format;
}

size_t ow_model_count_inputs(const OwModel *model)
{
    return model->graph->arguments->len;
}

size_t ow_model_count_outputs(const OwModel *model)
{
    return model->output_names->len;
}

const char *ow_model_get_input_name(const OwModel *model, size_t index)
{
    if (index >= ow_model_count_inputs(model))
        return NULL;
    const char *name = ow_model_input(model, index)->name;
    return name ? name : "";
}

const OwType *ow_model_get_input_type(const OwModel *model, size_t index)
{
    return index < ow_model_count_inputs(model) ? &ow_model_input(model, index)->fact.type : NULL;
}

const char *ow_model_get_output_name(const OwModel *model, size_t index)
{
    return index < ow_model_count_outputs(model) ? model->output_names->pdata[index] : NULL;
}

bool ow_model_find_output(const OwModel *model, const char *name, size_t *index, OwError **error)
{
    return ow_find_name((const char *const *)model->output_names->pdata, model->output_names->len,
                        name, "output", index, error);
}

OwValue *ow_model_require_input(const OwModel *model, const char *name, OwError **error)
{
    const char *const *constants = (const char *const *)model->origin->info.constants;
    OwValue *input = ow_model_find_input(model, name, NULL);
    if (input || !constants || !g_strv_contains(constants, name))
        return input ? input : ow_model_find_input(model, name, error);
    g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                "'%s' is a constant of the model, not an input; name it in --inputs to make it one",
                name);
    return NULL;
}
