/* Runs a program's nodes in order, and times them. */
#include "runtime/buffers.h"
#include "runtime/program.h"

#include <time.h>

static bool is_constant(const OwNode *node)
{
    return node->op->id == OW_OP_CONSTANT;
}

OwRunner *ow_runner_new(const OwProgram *program)
{
    OwRunner *runner = g_new0(OwRunner, 1);
    runner->program = program;
    runner->host = (OwHost){
        .allocator = ow_buffer_pool_new(),
        .max_bytes = program->max_memory,
        .threads = program->n_threads,
        .parallel_for = program->threads ? ow_threads_run : NULL,
        .pool = program->threads,
    };
    runner->values = g_new0(OwTensor *, program->model->n_values);
    runner->sites = g_new0(OwSite *, program->model->n_nodes);
    runner->operands = g_new0(OwTensor *, program->max_operands);
    for (const OwNode *node = program->model->graph->first; node; node = node->next)
        if (is_constant(node))
            runner->values[node->out[0]->id] =
                ow_tensor_ref(ow_attrs_get_tensor(&node->attrs, "value"));
    return runner;
}

void ow_runner_free(OwRunner *runner)
{
    if (!runner)
        return;
    const OwModel *model = runner->program->model;
    for (size_t i = 0; i < model->n_values; i++)
        g_clear_pointer(&runner->values[i], ow_tensor_unref);
    for (size_t i = 0; i < model->n_nodes; i++)
        ow_site_free(runner->sites[i]);
    ow_buffer_pool_free(runner->host.allocator);
    g_free((void *)runner->values);
    g_free((void *)runner->sites);
    g_free((void *)runner->operands);
    g_free(runner->timings);
    g_free(runner);
}

void ow_runner_watch(OwRunner *runner, bool (*cancelled)(void *data), void *data)
{
    runner->host.cancelled = cancelled;
    runner->host.cancel_data = data;
}

void ow_runner_start_profile(OwRunner *runner)
{
    g_free(runner->timings);
    runner->timings = g_new0(OwNodeTiming, runner->program->model->n_nodes);
}

GArray *ow_runner_list_timings(const OwRunner *runner)
{
    GArray *list = g_array_new(false, false, sizeof(OwNodeTiming));
    for (unsigned i = 0; runner->timings && i < runner->program->nodes->len; i++) {
        const OwNode *node = runner->program->nodes->pdata[i];
        if (runner->timings[node->id].calls)
            g_array_append_val(list, runner->timings[node->id]);
    }
    return list;
}

static uint64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void record_timing(OwRunner *runner, const OwNode *node, uint64_t elapsed)
{
    const OwBackend *backend =
        ow_binding_get_backend(runner->program->instructions[node->id].binding);
    OwNodeTiming *timing = &runner->timings[node->id];
    timing->node = node;
    timing->backend = backend ? backend->name : "host";
    timing->kernel = ow_site_get_kernel(runner->sites[node->id]);
    timing->type = runner->values[node->out[0]->id]->view.type;
    timing->min_ns = timing->calls++ ? MIN(timing->min_ns, elapsed) : elapsed;
    timing->total_ns += elapsed;
}

/* Says which value did not fit, and what can be done about it. */
static void explain_limit(const OwRunner *runner, const OwNode *node, OwError **error)
{
    const OwValue *sparse = node->op->id == OW_OP_SPARSE_TO_DENSE ? node->in[0] : NULL;
    const char *name = node->out[0]->name;
    if (sparse && sparse->name)
        name = sparse->name;
    g_autofree char *subject = name ? g_strdup_printf("value '%s'", name) : g_strdup("the result");

    g_autoptr(GError) cause = g_steal_pointer(error);
    if (!sparse) {
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT, "%s: %s (--max-memory sets the limit)",
                    subject, cause->message);
        return;
    }
    OwType dense = runner->values[sparse->id]->view.type;
    dense = ow_type_dense(dense.dtype, dense.rank, dense.dims);
    g_autofree char *type = ow_type_to_string(NULL, &dense);
    g_set_error(error, OW_ERROR, OW_ERROR_LIMIT,
                "%s, as %s: %s; `openwork explain MODEL` says why it is made dense, and "
                "--max-memory sets the limit",
                subject, type, cause->message);
}

static bool run_kernel(OwRunner *runner, const OwNode *node, OwError **error)
{
    const uint64_t start = runner->timings ? now_ns() : 0;
    OwSite **site = &runner->sites[node->id];
    if (!*site)
        *site = ow_site_new(runner->program->instructions[node->id].binding, &runner->host);

    OwTensor **inputs = runner->operands, **outputs = inputs + node->n_in;
    for (size_t i = 0; i < node->n_in; i++)
        inputs[i] = node->in[i] ? runner->values[node->in[i]->id] : NULL;
    if (!ow_site_run(*site, inputs, outputs, error)) {
        if (error && (*error)->code == OW_ERROR_LIMIT)
            explain_limit(runner, node, error);
        return ow_blame_node(node, error);
    }
    for (size_t i = 0; i < node->n_out; i++)
        runner->values[node->out[i]->id] = outputs[i];
    if (runner->timings)
        record_timing(runner, node, now_ns() - start);
    return true;
}

/* Rewrites have relied on a computed size meaning itself, which a 0 does not. */
static bool check_reshaped(const OwRunner *runner, const OwNode *node, OwError **error)
{
    const OwFact *computed = &node->in[1]->fact;
    const OwView *sizes = &runner->values[node->in[1]->id]->view;
    const OwType *inferred = &node->out[0]->fact.type;
    const OwType *made = &runner->values[node->out[0]->id]->view.type;
    for (int i = 0; i < MIN(computed->n_ints, MIN(inferred->rank, made->rank)); i++)
        if (ow_dim_is_symbol(inferred->dims[i]) && inferred->dims[i] == computed->ints[i] &&
            made->dims[i] != 0 && ow_load_int(sizes->type.dtype, sizes->data, i) == 0)
            return ow_fail(error, OW_ERROR_RUN,
                           "the size computed for axis %d is 0, which stands for the input's size "
                           "there, %" G_GINT64_FORMAT "; set allowzero to reshape an empty tensor",
                           i, made->dims[i]);
    return true;
}

static bool run_node(OwRunner *runner, const OwNode *node, OwError **error)
{
    if (!ow_host_check_cancel(&runner->host, error))
        return false;
    switch (node->op->id) {
    case OW_OP_IF:
        return ow_runner_run_if(runner, node, error) || ow_blame_node(node, error);
    case OW_OP_LOOP:
        return ow_runner_run_loop(runner, node, error) || ow_blame_node(node, error);
    case OW_OP_RESHAPE:
        return run_kernel(runner, node, error) &&
               (check_reshaped(runner, node, error) || ow_blame_node(node, error));
    default:
        return run_kernel(runner, node, error);
    }
}

static void release_values(OwRunner *runner, const OwInstruction *instruction)
{
    const GPtrArray *dead = instruction->releases;
    for (unsigned i = 0; dead && i < dead->len; i++)
        g_clear_pointer(&runner->values[((const OwValue *)dead->pdata[i])->id], ow_tensor_unref);
}

bool ow_runner_run_graph(OwRunner *runner, const OwGraph *graph, OwTensor **results,
                         OwError **error)
{
    const OwInstruction *instructions = runner->program->instructions;
    for (const OwNode *node = graph->first; node; node = node->next) {
        if (is_constant(node))
            continue;
        if (!run_node(runner, node, error))
            return false;
        release_values(runner, &instructions[node->id]);
    }
    for (size_t i = 0; i < graph->results->n_in; i++)
        results[i] = ow_tensor_ref(runner->values[graph->results->in[i]->id]);
    release_values(runner, &instructions[graph->results->id]);
    return true;
}

bool ow_runner_execute(OwRunner *runner, OwTensor *const *inputs, OwTensor **outputs,
                       OwError **error)
{
    const OwProgram *program = runner->program;
    if (ow_runner_bind_inputs(runner, inputs, error) &&
        ow_runner_run_graph(runner, program->model->graph, outputs, error))
        return !runner->isolates_outputs ||
               ow_runner_copy_shared_outputs(runner, inputs, outputs, error);
    for (size_t i = 0; i < program->model->n_nodes; i++)
        release_values(runner, &program->instructions[i]);
    return false;
}
