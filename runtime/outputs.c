/* Gives a run's outputs memory that only the caller sees. Most have that already: an operator that
 * moves no element, such as Reshape, is what makes an output share an input's or a weight's. */
#include "ir/sparse.h"
#include "runtime/buffers.h"
#include "runtime/program.h"

void ow_runner_isolate_outputs(OwRunner *runner)
{
    runner->isolates_outputs = true;
}

/* Adds the buffers of `tensor` to `taken`. Returns whether all are the pool's and were not in it.
 */
static bool take_buffers(GHashTable *taken, OwAllocator *pool, const OwTensor *tensor)
{
    GBytes *const owners[] = {tensor->data_owner, tensor->indptr_owner, tensor->indices_owner};
    const OwView *view = &tensor->view;
    const void *const arrays[] = {view->data, view->indptr.data, view->indices.data};
    bool alone = true;
    for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
        if (!arrays[i])
            continue;
        void *start = owners[i] ? (void *)g_bytes_get_data(owners[i], NULL) : NULL;
        alone &= g_hash_table_add(taken, start) && ow_buffer_pool_has(pool, start);
    }
    return alone;
}

bool ow_runner_copy_shared_outputs(OwRunner *runner, OwTensor *const *inputs, OwTensor **outputs,
                                   OwError **error)
{
    const OwModel *model = runner->program->model;
    OwAllocator *pool = runner->host.allocator;
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    /* An input is in the pool if it was the output of an earlier run. */
    for (size_t i = 0; i < model->graph->arguments->len; i++) {
        if (inputs[i])
            take_buffers(taken, pool, inputs[i]);
    }
    const size_t count = model->graph->results->n_in;
    for (size_t i = 0; i < count; i++) {
        if (take_buffers(taken, pool, outputs[i]))
            continue;
        const OwView *view = &outputs[i]->view;
        OwTensor *copy = ow_tensor_new(&view->type, view->count, pool, error);
        if (!copy) {
            for (size_t k = 0; k < count; k++)
                g_clear_pointer(&outputs[k], ow_tensor_unref);
            return false;
        }
        ow_sparse_copy(view, &copy->view);
        ow_tensor_unref(outputs[i]);
        outputs[i] = copy;
    }
    return true;
}
