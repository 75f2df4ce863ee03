#include "api/backends/probe.h"

#include "backends/reference/reference.h"
#include "ir/sparse.h"
#include "runtime/program.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* Fills new buffers. As a float of any width it is huge, and it is no bool or small index. */
    POISON = 0x7b,
    GUARD_BYTES = 256, /* Past the slack that a kernel may touch. */
    MAX_BUFFER_BYTES = 1 << 26,
};

struct OwProbe {
    const OwModel *model;
    const OwBackend *backend;
    OwBinding **bindings; /* By node id. */
};

struct OwCaller {
    OwAllocator allocator; /* First, so that it can go back. */
    const OwProbe *probe;
    OwHost host;
    OwSite **sites;     /* By node id. */
    GPtrArray *buffers; /* Of GBytes: those of the present node, with their guards. */
};

/* Probes. */

static bool bind_node(OwProbe *probe, const OwNode *node, OwError **error)
{
    const OwBackend *const backends[] = {probe->backend ? probe->backend : &ow_reference_backend,
                                         &ow_reference_backend};
    OwBinding *binding = probe->bindings[node->id] = ow_binding_new_for_node(node);
    if (!ow_binding_assign(binding, backends, G_N_ELEMENTS(backends)))
        return ow_fail(error, OW_ERROR_UNSUPPORTED, "no backend supports this node");
    return ow_binding_prepare(binding, error);
}

OwProbe *ow_probe_new(const OwModel *model, const OwBackend *backend, OwError **error)
{
    g_autoptr(OwProbe) probe = g_new(OwProbe, 1);
    *probe = (OwProbe){model, backend, g_new0(OwBinding *, model->n_nodes)};
    for (const OwNode *node = model->graph->first; node; node = node->next) {
        if (node->op->id != OW_OP_CONSTANT && !bind_node(probe, node, error)) {
            g_prefix_error(error, "%s: ", node->op->name);
            return NULL;
        }
    }
    return g_steal_pointer(&probe);
}

void ow_probe_free(OwProbe *probe)
{
    if (!probe)
        return;
    for (size_t i = 0; i < probe->model->n_nodes; i++)
        ow_binding_free(probe->bindings[i]);
    g_free((void *)probe->bindings);
    g_free(probe);
}

/* Callers. */

static GBytes *alloc_guarded(OwAllocator *self, size_t size, OwError **error)
{
    const size_t total = size + OW_BUFFER_ALIGNMENT + GUARD_BYTES;
    GBytes *whole = ow_buffer_new(NULL, total, 1, error);
    if (!whole)
        return NULL;
    void *data = memset((void *)g_bytes_get_data(whole, NULL), POISON, total);
    g_ptr_array_add(((OwCaller *)self)->buffers, g_bytes_ref(whole));
    return g_bytes_new_with_free_func(data, size, (GDestroyNotify)g_bytes_unref, whole);
}

OwCaller *ow_caller_new(const OwProbe *probe, const OwHost *host)
{
    OwCaller *caller = g_new(OwCaller, 1);
    *caller = (OwCaller){
        .allocator = {alloc_guarded},
        .probe = probe,
        .host = *host,
        .sites = g_new0(OwSite *, probe->model->n_nodes),
        .buffers = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
    };
    caller->host.allocator = &caller->allocator;
    caller->host.max_bytes = MAX_BUFFER_BYTES;
    for (size_t i = 0; i < probe->model->n_nodes; i++)
        if (probe->bindings[i])
            caller->sites[i] = ow_site_new(probe->bindings[i], &caller->host);
    return caller;
}

void ow_caller_free(OwCaller *caller)
{
    if (!caller)
        return;
    for (size_t i = 0; i < caller->probe->model->n_nodes; i++)
        ow_site_free(caller->sites[i]);
    g_free((void *)caller->sites);
    g_ptr_array_unref(caller->buffers);
    g_free(caller);
}

/* What a kernel may have done wrong. */

static bool is_poison(const uint8_t *bytes, size_t size)
{
    return bytes[0] == POISON && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static void digest_array(GChecksum *sum, const void *data, int64_t count, size_t size)
{
    if (count > 0)
        g_checksum_update(sum, data, (gssize)(count * size));
}

/* NULL for an absent tensor. */
static char *digest(const OwTensor *tensor)
{
    if (!tensor)
        return NULL;
    const OwView *view = &tensor->view;
    if (view->type.layout)
        return g_compute_checksum_for_bytes(G_CHECKSUM_MD5, tensor->data_owner);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    digest_array(sum, view->data, view->count, ow_dtype_size(view->type.dtype));
    digest_array(sum, view->indptr.data, ow_view_indptr_length(view), view->indptr.width);
    digest_array(sum, view->indices.data, ow_view_indices_length(view), view->indices.width);
    return g_strdup(g_checksum_get_string(sum));
}

static bool check_inputs(OwTensor *const *inputs, const GPtrArray *digests, OwError **error)
{
    for (guint i = 0; i < digests->len; i++) {
        g_autofree char *now = digest(inputs[i]);
        if (g_strcmp0(now, digests->pdata[i]) != 0)
            return ow_fail(error, OW_ERROR_RUN, "the kernel wrote to its input %u", i);
    }
    return true;
}

static bool check_guards(const GPtrArray *buffers, OwError **error)
{
    for (guint i = 0; i < buffers->len; i++) {
        size_t total;
        const uint8_t *data = g_bytes_get_data(buffers->pdata[i], &total);
        if (!is_poison(data + total - GUARD_BYTES, GUARD_BYTES))
            return ow_fail(error, OW_ERROR_RUN,
                           "the kernel wrote more than %d bytes past a buffer of %zu",
                           OW_BUFFER_ALIGNMENT, total - GUARD_BYTES - OW_BUFFER_ALIGNMENT);
    }
    return true;
}

static bool check_result(OwTensor *result, size_t index, OwError **error)
{
    const OwView *view = &result->view;
    const size_t size = ow_dtype_size(view->type.dtype);
    if (view->type.layout)
        return true;
    /* A narrow number may equal the poison by right. If it is unset, it differs anyway. */
    for (int64_t i = 0; (size >= 4 || view->type.dtype == OW_BOOL) && i < view->count; i++) {
        const uint8_t *element = (const uint8_t *)view->data + i * size;
        if (is_poison(element, size))
            return ow_fail(error, OW_ERROR_RUN,
                           "the kernel left element %" PRId64 " of result %zu unset", i, index);
        if (view->type.dtype == OW_BOOL && *element > 1)
            return ow_fail(error, OW_ERROR_RUN, "result %zu has a bool that is not 0 or 1", index);
    }
    if (!ow_type_is_sparse(&view->type))
        return true;
    g_autoptr(OwTensor) canonical = ow_sparse_canonicalize(result, error);
    if (!canonical) {
        g_prefix_error(error, "result %zu is not valid: ", index);
        return false;
    }
    return canonical == result ||
           ow_fail(error, OW_ERROR_RUN, "result %zu has entries that are unsorted or repeated",
                   index);
}

/* Running. */

static bool run_watched(OwCaller *caller, const OwNode *node, OwTensor *const *inputs,
                        OwTensor **results, OwError **error)
{
    g_autoptr(GPtrArray) digests = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < node->n_in; i++)
        g_ptr_array_add(digests, digest(inputs[i]));
    bool sound = ow_site_run(caller->sites[node->id], inputs, results, error) &&
                 check_inputs(inputs, digests, error) && check_guards(caller->buffers, error);
    for (size_t i = 0; sound && i < node->n_out; i++)
        sound = check_result(results[i], i, error);
    return sound;
}

static bool run_node(OwCaller *caller, const OwNode *node, OwTensor **values, OwError **error)
{
    const OwProbe *probe = caller->probe;
    if (node->op->id == OW_OP_CONSTANT) {
        values[node->out[0]->id] = ow_tensor_ref(ow_attrs_get_tensor(&node->attrs, "value"));
        return true;
    }
    g_autofree OwTensor **inputs = g_new0(OwTensor *, node->n_in + node->n_out);
    OwTensor **results = inputs + node->n_in;
    for (size_t i = 0; i < node->n_in; i++)
        inputs[i] = node->in[i] ? values[node->in[i]->id] : NULL;
    const bool watched =
        probe->backend && ow_binding_get_backend(probe->bindings[node->id]) == probe->backend;
    const bool done = watched ? run_watched(caller, node, inputs, results, error)
                              : ow_site_run(caller->sites[node->id], inputs, results, error);
    g_ptr_array_set_size(caller->buffers, 0);
    for (size_t i = 0; i < node->n_out; i++)
        values[node->out[i]->id] = results[i];
    if (!done)
        g_prefix_error(error, "%s: ", node->op->name);
    return done;
}

GPtrArray *ow_caller_run(OwCaller *caller, const GPtrArray *inputs, OwError **error)
{
    const OwModel *model = caller->probe->model;
    g_autoptr(GPtrArray) live = ow_tensor_array_new(model->n_values);
    OwTensor **values = ow_tensor_array_items(live);
    for (guint i = 0; i < inputs->len; i++)
        values[ow_model_input(model, i)->id] = ow_tensor_ref(inputs->pdata[i]);
    for (const OwNode *node = model->graph->first; node; node = node->next)
        if (!run_node(caller, node, values, error))
            return NULL;
    return g_steal_pointer(&live);
}
