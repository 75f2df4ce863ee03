/* Where a model starts and ends. Only what its outputs need is built: a file may hold a training
 * graph, or other signatures, that openwork could make nothing of. */
#include "frontends/names.h"
#include "frontends/tensorflow/reader.h"

#include <string.h>

/* A tensor that the user names: an end, or a node by any part of its name, perhaps with ":1". One
 * that is not found may lie in a function, and is left to the cut. */
static bool find_named(TfBody *body, const GArray *ends, const char *wanted, TfEdge *edge)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < ends->len; i++)
        if (g_str_equal(g_array_index(ends, TfEnd, i).name, wanted))
            return false;
    for (guint i = 0; i < body->nodes->len; i++)
        g_ptr_array_add(names, (char *)((const TfNode *)body->nodes->pdata[i])->name);
    const size_t length = strcspn(wanted, ":");
    g_autofree char *node = g_strndup(wanted, length);
    size_t index = 0;
    if (!ow_find_name((const char *const *)names->pdata, names->len, node, "node", &index, NULL))
        return false;
    g_autofree char *whole = g_strconcat(names->pdata[index], wanted + length, NULL);
    return ow_tf_find_tensor(body, whole, edge, NULL);
}

static void redirect(GArray *edges, GHashTable *fed)
{
    for (guint i = 0; i < edges->len; i++) {
        TfEdge *edge = &g_array_index(edges, TfEdge, i);
        const GPtrArray *by_index = g_hash_table_lookup(fed, edge->node);
        if (by_index && edge->index < by_index->len && by_index->pdata[edge->index])
            *edge = (TfEdge){by_index->pdata[edge->index], 0};
    }
}

/* An input may be any tensor, such as one that a parser gives: its readers get an argument. */
static void feed(const TfScope *scope, TfBody *body, const GArray *inputs, GArray *roots)
{
    g_autoptr(GHashTable) fed =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < inputs->len; i++) {
        const TfEnd *end = &g_array_index(inputs, TfEnd, i);
        TfNode *argument = ow_tf_add_node(body, end->name, "Argument", TF_ARGUMENT);
        ow_tf_bind(scope, argument, ow_graph_add_argument(scope->graph, end->name, &end->type));
        GPtrArray *by_index = g_hash_table_lookup(fed, end->edge.node);
        if (!by_index)
            g_hash_table_insert(fed, end->edge.node, by_index = g_ptr_array_new());
        g_ptr_array_set_size(by_index, (gint)MAX(by_index->len, end->edge.index + 1));
        by_index->pdata[end->edge.index] = argument;
    }
    for (guint i = 0; i < body->nodes->len; i++)
        redirect(((TfNode *)body->nodes->pdata[i])->in, fed);
    redirect(roots, fed);
}

static bool note_needed(TfNode *node, void *needed, G_GNUC_UNUSED OwError **error)
{
    g_hash_table_add(needed, node);
    return true;
}

static bool add_placeholders(const TfScope *scope, const TfBody *body, const GArray *roots,
                             OwError **error)
{
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    const TfWalk walk = {.leave = note_needed, .data = needed};
    if (!ow_tf_walk(&walk, (const TfEdge *)(void *)roots->data, roots->len, error))
        return false;
    for (guint i = 0; i < body->nodes->len; i++) {
        TfNode *node = body->nodes->pdata[i];
        const bool wanted = g_hash_table_contains(needed, node) || !scope->reader->variables;
        OwType type;
        if (!wanted || !(ow_tf_is(node, "Placeholder") || ow_tf_is(node, "PlaceholderV2")))
            continue;
        if (!ow_tf_read_type((TfEdge){node, 0}, &type, error))
            return false;
        /* Old versions write a shape that was not given like a scalar's. */
        if (type.rank == 0 && scope->reader->has_old_shapes)
            type.rank = OW_RANK_UNKNOWN;
        ow_tf_bind(scope, node, ow_graph_add_argument(scope->graph, node->name, &type));
    }
    return true;
}

/* What leads up to a cut may be opaque, so the cut takes the type that the file declares. */
static bool declare_cuts(const TfScope *scope, TfBody *body, const GArray *inputs, OwError **error)
{
    for (const char *const *name = scope->reader->source->inputs; name && *name; name++) {
        TfEdge edge;
        OwType type;
        OwValue *value =
            find_named(body, inputs, *name, &edge) ? ow_tf_look_up(scope, edge, NULL) : NULL;
        if (!value || !value->producer || ow_value_is_op(value, OW_OP_CONSTANT))
            continue;
        if (!ow_tf_read_type(edge, &type, error))
            return false;
        ow_value_set_type(value, &type);
    }
    return true;
}

bool ow_tf_build_model(TfReader *reader, TfBody *body, const GArray *inputs, const GArray *outputs,
                       OwError **error)
{
    OwModel *model = reader->model;
    g_auto(TfScope) scope =
        ow_tf_scope_within(&(TfScope){.reader = reader, .prefix = ""}, NULL, model->graph);
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(TfEdge));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    bool all_found = reader->source->outputs && *reader->source->outputs;
    for (const char *const *name = reader->source->outputs; name && *name; name++) {
        TfEdge edge;
        if (find_named(body, outputs, *name, &edge)) {
            g_array_append_val(roots, edge);
            g_ptr_array_add(names, (char *)*name);
        } else {
            all_found = false;
        }
    }
    const guint n_asked = roots->len;
    for (guint i = 0; i < outputs->len && !all_found; i++) {
        g_array_append_val(roots, g_array_index(outputs, TfEnd, i).edge);
        g_ptr_array_add(names, (char *)g_array_index(outputs, TfEnd, i).name);
    }
    feed(&scope, body, inputs, roots);
    const TfEdge *edges = (const TfEdge *)(void *)roots->data;
    if (!ow_tf_find_branches(body, edges, roots->len, error) ||
        !add_placeholders(&scope, body, roots, error))
        return false;
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (guint i = 0; i < roots->len; i++) {
        /* Nothing reads the unused side of a Switch, or the like, and yet it is no output. */
        if (i >= n_asked && edges[i].node->region && !reader->variables)
            continue;
        if (!ow_tf_build(&scope, &edges[i], 1, values, error))
            return false;
        OwValue *value = ow_tf_mark_stateful(model->graph, values->pdata[values->len - 1],
                                             edges[i].node->writer);
        /* The cut finds what was asked for by its value's name, which never ends in ":0". */
        if (i >= n_asked || g_str_has_suffix(names->pdata[i], ":0") || edges[i].node->writer)
            ow_model_add_output(model, names->pdata[i], value);
    }
    return declare_cuts(&scope, body, inputs, error);
}

static bool can_be_output(const TfNode *node)
{
    static const char *const ops[] = {"Assert",      "Const",         "MergeV2Checkpoints", "NoOp",
                                      "Placeholder", "PlaceholderV2", "RestoreV2",          "Save",
                                      "SaveV2",      "VariableV2",    "VarHandleOp",        NULL};
    return !node->is_read && node->kind != TF_LOOP && node->kind != TF_SWITCH &&
           node->kind != TF_FORWARD && !g_strv_contains(ops, node->op);
}

bool ow_tf_read_graph_def(TfReader *reader, OwError **error)
{
    if (reader->source->signature)
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "a GraphDef has no signatures; choose its ends with --inputs and --outputs");
    if (reader->source->weights)
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "a GraphDef takes no other weights than its own; drop --weights");
    g_autoptr(TfBody) body = ow_tf_read_graph(reader, ow_reader_of(reader->file), error);
    if (!body)
        return false;
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(TfEnd));
    g_autoptr(GArray) outputs = g_array_new(false, false, sizeof(TfEnd));
    for (guint i = 0; i < body->nodes->len; i++) {
        TfNode *node = body->nodes->pdata[i];
        if (can_be_output(node))
            g_array_append_val(outputs, ((TfEnd){.name = node->name, .edge = {node, 0}}));
    }
    return ow_tf_build_model(reader, body, inputs, outputs, error);
}
