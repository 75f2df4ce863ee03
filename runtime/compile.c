/* From a model to a program: gives each node a backend, and finds where each value dies. */
#include "backends/loader.h"
#include "backends/reference/reference.h"
#include "runtime/machine.h"
#include "runtime/program.h"

bool ow_blame_node(const OwNode *node, OwError **error)
{
    g_autofree char *name = ow_node_describe(node);
    g_prefix_error(error, "%s: ", name);
    return false;
}

OwBinding *ow_binding_new_for_node(const OwNode *node)
{
    g_autofree const OwFact **facts = g_new(const OwFact *, node->n_in + node->n_out);
    for (size_t i = 0; i < node->n_in; i++)
        facts[i] = node->in[i] ? &node->in[i]->fact : NULL;
    for (size_t i = 0; i < node->n_out; i++)
        facts[node->n_in + i] = &node->out[i]->fact;
    return ow_binding_new(node->op, &node->attrs, facts, node->n_in, facts + node->n_in,
                          node->n_out);
}

static int compare_names(const void *a, const void *b, void *unused)
{
    (void)unused;
    return g_strcmp0(a, b);
}

/* An operator of the table lacks a kernel only for some element type, so that is named too. */
static void count_unsupported(GTree *counts, const OwNode *node)
{
    const OwValue *first = ow_node_input(node, 0);
    char *name =
        node->op->id == OW_OP_FOREIGN || !first
            ? g_strdup(node->op->name)
            : g_strdup_printf("%s on %s", node->op->name, ow_dtype_name(first->fact.type.dtype));
    g_tree_replace(counts, name,
                   GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_tree_lookup(counts, name)) + 1));
}

static bool refuse_unsupported(GTree *counts, OwError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (GTreeNode *item = g_tree_node_first(counts); item; item = g_tree_node_next(item)) {
        const size_t count = GPOINTER_TO_SIZE(g_tree_node_value(item));
        g_string_append_printf(list, "%s%s (%zu node%s)", list->len ? ", " : "",
                               (const char *)g_tree_node_key(item), count, count == 1 ? "" : "s");
    }
    return ow_fail(error, OW_ERROR_UNSUPPORTED,
                   "no backend supports %s; an import rule (--rules FILE) can express an operator "
                   "in supported ones, and --inputs and --outputs can cut it off",
                   list->str);
}

static bool assign_nodes(OwProgram *program, const GPtrArray *backends, OwError **error)
{
    g_autoptr(GTree) unsupported = g_tree_new_full(compare_names, NULL, g_free, NULL);
    for (unsigned i = 0; i < program->nodes->len; i++) {
        const OwNode *node = program->nodes->pdata[i];
        if (node->op->id == OW_OP_CONSTANT || (node->op->traits & OW_TRAIT_CONTROL))
            continue;
        OwBinding *binding = ow_binding_new_for_node(node);
        program->instructions[node->id].binding = binding;
        program->max_operands = MAX(program->max_operands, node->n_in + node->n_out);
        if (!ow_binding_assign(binding, (const OwBackend *const *)backends->pdata, backends->len))
            count_unsupported(unsupported, node);
    }
    return g_tree_nnodes(unsupported) == 0 || refuse_unsupported(unsupported, error);
}

static bool prepare_nodes(OwProgram *program, OwError **error)
{
    for (unsigned i = 0; i < program->nodes->len; i++) {
        const OwNode *node = program->nodes->pdata[i];
        OwBinding *binding = program->instructions[node->id].binding;
        if (binding && !ow_binding_prepare(binding, error))
            return ow_blame_node(node, error);
    }
    return true;
}

/* The last node of the value's own graph that needs it: a reader, or the owner of a graph with
 * one. `positions` holds each node's place in the program's list, counted from 1. */
static const OwNode *find_last_reader(const OwValue *value, const size_t *positions)
{
    const OwNode *results = value->graph->results;
    const OwNode *last = value->producer;
    for (const OwUse *use = value->uses; use; use = use->next) {
        const OwNode *reader = use->node;
        while (reader->graph != value->graph)
            reader = reader->graph->owner;
        if (reader == results)
            return results;
        if (!last || positions[reader->id] > positions[last->id])
            last = reader;
    }
    return last ? last : results;
}

static void schedule_release(OwProgram *program, OwValue *value, const size_t *positions)
{
    OwInstruction *last = &program->instructions[find_last_reader(value, positions)->id];
    if (!last->releases)
        last->releases = g_ptr_array_new();
    g_ptr_array_add(last->releases, value);
}

static void schedule_releases(OwProgram *program, const OwGraph *graph, const size_t *positions)
{
    for (unsigned i = 0; i < graph->arguments->len; i++)
        schedule_release(program, graph->arguments->pdata[i], positions);
    for (const OwNode *node = graph->first; node; node = node->next) {
        for (size_t i = 0; i < node->n_out && node->op->id != OW_OP_CONSTANT; i++)
            schedule_release(program, node->out[i], positions);
        for (size_t i = 0; i < node->n_graphs; i++)
            schedule_releases(program, node->graphs[i], positions);
    }
}

static void plan_lifetimes(OwProgram *program)
{
    g_autofree size_t *positions = g_new0(size_t, program->model->n_nodes);
    for (unsigned i = 0; i < program->nodes->len; i++)
        positions[((const OwNode *)program->nodes->pdata[i])->id] = i + 1;
    schedule_releases(program, program->model->graph, positions);
}

static GPtrArray *list_backends(const OwRuntimeOptions *options, OwError **error)
{
    g_autoptr(GPtrArray) backends = g_ptr_array_new();
    for (size_t i = 0; i <= options->n_backends; i++) {
        const OwBackend *backend =
            i < options->n_backends ? options->backends[i] : &ow_reference_backend;
        if (!ow_backend_validate(backend, error))
            return NULL;
        if (!g_ptr_array_find(backends, backend, NULL))
            g_ptr_array_add(backends, (void *)backend);
    }
    return g_steal_pointer(&backends);
}

static bool set_resources(OwProgram *program, const OwRuntimeOptions *options, OwError **error)
{
    if (options->threads > OW_MAX_THREADS)
        return ow_fail(error, OW_ERROR_ARGUMENT, "cannot use %zu threads; the limit is %d",
                       options->threads, OW_MAX_THREADS);
    const bool given = options->threads && options->max_memory;
    const OwResources machine = given ? (OwResources){0} : ow_machine_get_resources();
    program->max_memory = options->max_memory ? options->max_memory : machine.memory;
    program->n_threads = options->threads ? options->threads : MIN(machine.cores, OW_MAX_THREADS);
    if (program->n_threads > 1)
        program->threads = ow_threads_new(program->n_threads);
    return true;
}

OwProgram *ow_program_compile(const OwModel *model, const OwRuntimeOptions *options,
                              OwError **error)
{
    g_autoptr(OwProgram) program = g_new0(OwProgram, 1);
    g_autoptr(GPtrArray) backends = list_backends(options, error);
    if (!backends || !set_resources(program, options, error))
        return NULL;
    program->model = ow_model_clone(model);
    if (!ow_apply_backend_rules(program->model, (const OwBackend *const *)backends->pdata,
                                backends->len, options->strict, error))
        return NULL;

    program->nodes = ow_model_list_nodes(program->model);
    program->instructions = g_new0(OwInstruction, program->model->n_nodes);
    if (!assign_nodes(program, backends, error) || !prepare_nodes(program, error))
        return NULL;
    plan_lifetimes(program);
    return g_steal_pointer(&program);
}

void ow_program_free(OwProgram *program)
{
    if (!program)
        return;
    for (size_t i = 0; program->instructions && i < program->model->n_nodes; i++) {
        ow_binding_free(program->instructions[i].binding);
        g_clear_pointer(&program->instructions[i].releases, g_ptr_array_unref);
    }
    g_free(program->instructions);
    g_clear_pointer(&program->nodes, g_ptr_array_unref);
    ow_model_free(program->model);
    ow_threads_free(program->threads);
    g_free(program);
}

const OwModel *ow_program_get_model(const OwProgram *program)
{
    return program->model;
}

bool ow_program_check_size(const OwProgram *program, const OwType *type, OwError **error)
{
    const OwHost host = {.max_bytes = program->max_memory};
    return ow_host_check_size(&host, (uint64_t)ow_type_count(type), ow_dtype_size(type->dtype),
                              error);
}

size_t ow_program_count_threads(const OwProgram *program)
{
    return program->n_threads;
}
