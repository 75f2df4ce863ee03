/* Running a model piece by piece. */
#include "api/prune/replay.h"

#include "api/prune/samples.h"
#include "api/prune/weights.h"
#include "runtime/runtime.h"

/* Values that have been computed for the samples. */
typedef struct Checkpoint {
    GArray *ids;        /* Of size_t. */
    GPtrArray *tensors; /* For each sample, an array with a tensor for each id. */
    uint64_t bytes;
} Checkpoint;

struct OwReplay {
    const OwModel *model;
    const GPtrArray *samples;
    const OwProgramOptions *options;
    uint64_t max_bytes;
    Checkpoint from, to;
    /* From the inputs and the values of `from` to the wanted values and those of `to`. */
    OwModel *piece;
    OwProgram *program; /* NULL until the first run. */
    OwRunner *runner;
};

static Checkpoint checkpoint_new(void)
{
    return (Checkpoint){g_array_new(FALSE, FALSE, sizeof(size_t)),
                        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref), 0};
}

static void checkpoint_clear(Checkpoint *checkpoint)
{
    g_array_unref(checkpoint->ids);
    g_ptr_array_unref(checkpoint->tensors);
}

OwReplay *ow_replay_new(const OwModel *model, const GPtrArray *samples,
                        const OwProgramOptions *options, uint64_t max_bytes)
{
    OwReplay *replay = g_new(OwReplay, 1);
    *replay = (OwReplay){
        model, samples, options, max_bytes, checkpoint_new(), checkpoint_new(), .piece = NULL};
    return replay;
}

static void drop_piece(OwReplay *replay)
{
    g_clear_pointer(&replay->runner, ow_runner_free);
    g_clear_pointer(&replay->program, ow_program_free);
    g_clear_pointer(&replay->piece, ow_model_free);
}

void ow_replay_free(OwReplay *replay)
{
    if (!replay)
        return;
    drop_piece(replay);
    checkpoint_clear(&replay->from);
    checkpoint_clear(&replay->to);
    g_free(replay);
}

/* Whether a node that is not `done`, or one nested in such a node, reads the value. */
static bool is_live(const OwValue *value, const bool *done)
{
    for (const OwUse *use = value->uses; use; use = use->next) {
        const OwNode *reader = use->node;
        while (reader->graph->owner)
            reader = reader->graph->owner;
        if (reader->op->id != OW_OP_RETURN && !done[reader->id])
            return true;
    }
    return false;
}

/* Leaves out what depends on no input, such as a dequantised weight. */
static void list_live(const OwModel *model, size_t node_id, GArray *ids)
{
    g_autofree bool *done = g_new0(bool, model->n_nodes), *varies = g_new0(bool, model->n_nodes);
    for (const OwNode *node = model->graph->first; node->id != node_id; node = node->next) {
        done[node->id] = true;
        varies[node->id] = node->n_graphs > 0;
        for (size_t i = 0; i < node->n_in; i++)
            varies[node->id] |=
                node->in[i] && (!node->in[i]->producer || varies[node->in[i]->producer->id]);
    }
    for (const OwNode *node = model->graph->first; node->id != node_id; node = node->next) {
        for (size_t i = 0; varies[node->id] && i < node->n_out; i++) {
            if (is_live(node->out[i], done))
                g_array_append_val(ids, node->out[i]->id);
        }
    }
}

static void add_numbered_output(OwModel *model, OwValue *value)
{
    g_autofree char *name = g_strdup_printf("live %zu", ow_model_count_outputs(model));
    ow_model_add_output(model, name, value);
}

void ow_replay_aim(OwReplay *replay, const OwNode *node, const GPtrArray *wanted)
{
    const bool complete = replay->to.tensors->len == replay->samples->len;
    checkpoint_clear(complete ? &replay->from : &replay->to);
    if (complete)
        replay->from = replay->to;
    replay->to = checkpoint_new();
    list_live(replay->model, node->id, replay->to.ids);

    drop_piece(replay);
    OwModel *piece = replay->piece = ow_model_clone(replay->model);
    g_autofree OwValue **values = ow_model_index_values(piece);
    for (size_t i = 0; i < replay->from.ids->len; i++) {
        OwValue **value = &values[g_array_index(replay->from.ids, size_t, i)];
        OwValue *argument = ow_graph_add_argument(piece->graph, NULL, &(*value)->fact.type);
        ow_value_replace(*value, argument);
        *value = argument;
    }
    ow_model_clear_outputs(piece);
    for (size_t i = 0; i < wanted->len; i++)
        add_numbered_output(piece, values[((const OwValue *)wanted->pdata[i])->id]);
    for (size_t i = 0; i < replay->to.ids->len; i++)
        add_numbered_output(piece, values[g_array_index(replay->to.ids, size_t, i)]);
}

/* Takes the outputs that follow the wanted ones. */
static void keep_live(OwReplay *replay, GPtrArray *outputs)
{
    Checkpoint *to = &replay->to;
    GPtrArray *live = ow_tensor_array_new(to->ids->len);
    for (guint i = live->len; i-- > 0;) {
        live->pdata[i] = g_ptr_array_steal_index(outputs, outputs->len - 1);
        to->bytes += ow_view_bytes(&ow_tensor_array_items(live)[i]->view);
    }
    g_ptr_array_add(to->tensors, live);
    if (to->bytes > replay->max_bytes)
        g_ptr_array_set_size(to->tensors, 0);
}

GPtrArray *ow_replay_run(OwReplay *replay, size_t sample, const OwListener *listener,
                         OwError **error)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_ptr_array_extend(inputs, replay->samples->pdata[sample], NULL, NULL);
    if (replay->from.ids->len)
        g_ptr_array_extend(inputs, replay->from.tensors->pdata[sample], NULL, NULL);
    if (!replay->program) {
        if (!ow_model_tidy(replay->piece, error))
            return NULL;
        replay->program = ow_program_new_for_sample(replay->piece, inputs, replay->options, error);
        if (!replay->program)
            return NULL;
        replay->runner = ow_runner_new(replay->program);
    }
    g_autoptr(GPtrArray) outputs =
        ow_runner_run_sample(replay->runner, ow_tensor_array_items(inputs), listener, error);
    if (!outputs)
        return NULL;
    keep_live(replay, outputs);
    return ow_tensors_make_dense(outputs, replay->program, error) ? g_steal_pointer(&outputs)
                                                                  : NULL;
}
