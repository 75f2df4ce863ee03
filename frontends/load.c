/* Loading a model: read it, cut it, infer its types and lower its foreign operators. */
#include "frontends/load.h"

#include "frontends/cut.h"
#include "frontends/formats.h"
#include "frontends/names.h"

typedef struct Load {
    const OwSource *source;
    const OwFrontend *frontend;
    const OwLoadOptions *options;
    OwRuleSet *rules;
} Load;

void ow_load_info_clear(OwLoadInfo *info)
{
    g_clear_pointer(&info->constants, g_strfreev);
}

static bool is_given(const char *const *list)
{
    return list && *list;
}

static bool add_rules(OwRuleSet *rules, const OwFrontend *frontend, OwError **error)
{
    if (!frontend->imports)
        return true;
    g_autofree char *prefix = g_strconcat("import/", frontend->name, NULL);
    const GPtrArray *present = ow_rule_set_get_rules(rules);
    for (size_t i = 0; i < present->len; i++) {
        const OwRule *rule = present->pdata[i];
        if (rule->shipped && rule->file && g_str_has_prefix(rule->file, prefix))
            return true;
    }
    if (!ow_rule_set_add_shipped(rules, "import/common.xml", error) ||
        (frontend->library && !ow_rule_set_add_shipped(rules, frontend->library, error)) ||
        !ow_rule_set_add_shipped(rules, prefix, error))
        return false;
    if (frontend->add_rules)
        frontend->add_rules(rules);
    return true;
}

bool ow_load_add_rules(OwRuleSet *rules, OwError **error)
{
    for (size_t i = 0; ow_frontends[i]; i++)
        if (!add_rules(rules, ow_frontends[i], error))
            return false;
    return true;
}

static bool has_users_import_rule(const OwRuleSet *rules)
{
    const GPtrArray *all = ow_rule_set_get_rules(rules);
    for (size_t i = 0; i < all->len; i++) {
        const OwRule *rule = all->pdata[i];
        if (rule->phase == OW_PHASE_IMPORT && !rule->shipped)
            return true;
    }
    return false;
}

static bool apply_import_rules(OwModel *model, const OwLoadOptions *options, OwRuleSet *rules,
                               OwError **error)
{
    const OwRewriteOptions rewriting = {.phase = OW_PHASE_IMPORT,
                                        .observe = options->observe,
                                        .tick = options->tick,
                                        .data = options->data};
    return ow_rewrite(model, rules, &rewriting, NULL, error);
}

bool ow_load_import_own(OwModel *model, const OwLoadOptions *options, OwRuleSet *rules,
                        OwError **error)
{
    return ow_model_declare_ops(model, rules, error) && ow_model_verify(model, error) &&
           (!has_users_import_rule(rules) || apply_import_rules(model, options, rules, error));
}

static bool import(const Load *load, OwModel *model, OwError **error)
{
    if (!load->frontend->imports)
        return ow_load_import_own(model, load->options, load->rules, error);
    return ow_model_verify(model, error) &&
           apply_import_rules(model, load->options, load->rules, error);
}

/* The type of a value, as far as importing the part of the model before it tells. */
static OwType probe_type(const Load *load, const OwModel *model, const char *name)
{
    const OwType unknown = ow_type_dense(OW_DTYPE_UNKNOWN, OW_RANK_UNKNOWN, NULL);
    const OwValue *value = ow_model_find_value(model, name, false, NULL);
    if (!value || !value->producer || ow_value_is_op(value, OW_OP_CONSTANT))
        return unknown;
    const Load quiet = {load->source, load->frontend, &(OwLoadOptions){0}, load->rules};
    g_autoptr(OwModel) head = ow_model_clone(model);
    if (!ow_model_cut_outputs(head, (const char *[]){name, NULL}, NULL) ||
        !ow_model_tidy(head, NULL) || !import(&quiet, head, NULL))
        return unknown;
    if (load->frontend->add_hints)
        load->frontend->add_hints(head, load->source);
    OwType type = head->graph->results->in[0]->fact.type;
    for (int a = 0; a < type.rank; a++)
        if (ow_dim_is_symbol(type.dims[a]) && !ow_dim_get_name(head->symbols, type.dims[a]))
            type.dims[a] = OW_DIM_UNKNOWN;
    return type;
}

static bool cut_inputs(const Load *load, OwModel *model, OwError **error)
{
    const char *const *names = load->options->inputs;
    const size_t count = g_strv_length((char **)names);
    g_autofree OwType *types = g_new(OwType, count);
    for (size_t i = 0; i < count; i++)
        types[i] = probe_type(load, model, names[i]);
    return ow_model_cut_inputs(model, names, types, error);
}

static bool cut(const Load *load, OwModel *model, OwError **error)
{
    const OwLoadOptions *options = load->options;
    if (is_given(options->outputs) && !ow_model_cut_outputs(model, options->outputs, error)) {
        g_prefix_error(error, "--outputs: ");
        return false;
    }
    if (model->output_names->len == 0 && load->frontend->imports)
        return ow_fail(error, OW_ERROR_MODEL, "the model has no outputs; name some with --outputs");
    if (!ow_model_tidy(model, error))
        return false;
    if (is_given(options->inputs) && !cut_inputs(load, model, error)) {
        g_prefix_error(error, "--inputs: ");
        return false;
    }
    return !is_given(options->inputs) || ow_model_tidy(model, error);
}

static bool apply_settings(const Load *load, OwModel *model, const char *flag,
                           const char *const *settings,
                           bool (*apply)(OwModel *, const char *, bool, OwError **),
                           OwError **error)
{
    for (; is_given(settings); settings++) {
        if (!apply(model, *settings, load->frontend->imports, error)) {
            g_prefix_error(error, "%s %s: ", flag, *settings);
            return false;
        }
    }
    return true;
}

static bool check_shapes(const OwModel *model, OwError **error)
{
    for (guint i = 0; i < model->graph->arguments->len; i++) {
        const OwValue *input = model->graph->arguments->pdata[i];
        if (input->n_uses > 0 && input->fact.type.rank == OW_RANK_UNKNOWN)
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "the file does not give the shape of the input '%s'; add --shape "
                           "%s=1x3x?x? with its sizes, and ? for those that vary",
                           input->name, input->name);
    }
    return true;
}

static bool adapt(const Load *load, OwModel *model, OwError **error)
{
    const OwLoadOptions *options = load->options;
    if (!cut(load, model, error) ||
        !apply_settings(load, model, "--shape", options->shapes, ow_model_set_shape, error) ||
        !apply_settings(load, model, "--dtype", options->dtypes, ow_model_set_dtype, error))
        return false;
    if (is_given(options->inputs))
        ow_model_drop_unread_inputs(model, g_strv_length((char **)options->inputs));
    else if (is_given(options->outputs))
        ow_model_drop_unread_inputs(model, 0);
    return !load->frontend->needs_shapes || check_shapes(model, error);
}

static char **list_constants(const OwModel *model)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const OwNode *node = model->graph->first; node; node = node->next)
        if (node->op->id == OW_OP_CONSTANT && node->out[0]->name)
            g_strv_builder_add(names, node->out[0]->name);
    return g_strv_builder_end(names);
}

/* After reading, so that a damaged file or a frontend that is not built says so first. */
static bool check_choices(const OwFrontend *frontend, const OwSource *source, OwError **error)
{
    if (source->weights && !frontend->takes_weights)
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "the format %s takes no other weights than its own; drop --weights",
                       frontend->name);
    return !source->signature || frontend->takes_signature ||
           ow_fail(error, OW_ERROR_ARGUMENT, "the format %s has no signatures; drop --signature",
                   frontend->name);
}

static OwModel *load_source(const char *path, GBytes *bytes, const OwLoadOptions *options,
                            OwRuleSet *rules, OwLoadInfo *info, OwError **error)
{
    static const OwLoadOptions defaults = {0};
    options = options ? options : &defaults;
    const OwSource source = {path,
                             bytes,
                             options->inputs,
                             options->outputs,
                             options->signature,
                             options->weights,
                             options->announce,
                             options->data};
    const OwFrontend *frontend = ow_find_frontend(&source, error);
    const Load load = {&source, frontend, options, rules};
    g_autoptr(OwModel) model = frontend ? frontend->read(&source, error) : NULL;
    if (!model || !check_choices(frontend, &source, error) || !add_rules(rules, frontend, error) ||
        !adapt(&load, model, error))
        return NULL;
    g_auto(GStrv) constants = info ? list_constants(model) : NULL;
    if (!import(&load, model, error))
        return NULL;
    /* With the types of opaque results, rules may apply to what reads them. */
    if (frontend->add_hints && frontend->add_hints(model, &source) && !import(&load, model, error))
        return NULL;
    if (info)
        *info = (OwLoadInfo){frontend->name, g_steal_pointer(&constants)};
    return g_steal_pointer(&model);
}

/* Leaves `*bytes` NULL for a folder. */
static bool open_path(const char *path, GBytes **bytes, OwError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    *bytes = ow_read_file(path, error);
    return *bytes != NULL;
}

OwModel *ow_load_file(const char *path, const OwLoadOptions *options, OwRuleSet *rules,
                      OwLoadInfo *info, OwError **error)
{
    if (options && options->announce)
        options->announce(path, options->data);
    g_autoptr(GBytes) bytes = NULL;
    if (!open_path(path, &bytes, error))
        return NULL;
    OwModel *model = load_source(path, bytes, options, rules, info, error);
    /* The error of a text format starts with its line. */
    if (!model && error)
        g_prefix_error(error, g_ascii_isdigit(*(*error)->message) ? "%s:" : "%s: ", path);
    return model;
}

OwModel *ow_load_bytes(GBytes *bytes, const OwLoadOptions *options, OwRuleSet *rules,
                       OwLoadInfo *info, OwError **error)
{
    return load_source(NULL, bytes, options, rules, info, error);
}

bool ow_is_model_file(const char *path)
{
    /* To look into a pipe would empty it. */
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
        return false;
    g_autoptr(GBytes) bytes = NULL;
    return open_path(path, &bytes, NULL) &&
           ow_find_frontend(&(OwSource){.path = path, .bytes = bytes}, NULL);
}
