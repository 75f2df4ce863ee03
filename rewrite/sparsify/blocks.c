/* Storing weights that were pruned in blocks as BSR. */
#include "rewrite/sparsify/blocks.h"

#include "ir/sparse.h"
#include "ir/sparse_entries.h"

/* A shape is judged by the blocks around this many entries, of which this share must be stored. */
enum { SAMPLES = 64, PERCENT_FULL = 97 };

/* The largest first. */
static const int32_t shapes[][2] = {{32, 32}, {16, 16}, {8, 8}, {32, 1}, {1, 32}, {4, 4}, {16, 1},
                                    {1, 16},  {8, 1},   {1, 8}, {2, 2},  {4, 1},  {1, 4}};

static int64_t row_of_entry(const OwView *csr, int64_t entry)
{
    int64_t low = 0, high = csr->type.dims[0] - 1;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (ow_index_get(csr->indptr, middle + 1) <= entry)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t count_gaps(const OwView *csr, int64_t entry, const int32_t *block)
{
    const int64_t top = row_of_entry(csr, entry) / block[0] * block[0];
    const int64_t left = ow_index_get(csr->indices, entry) / block[1] * block[1];
    int64_t gaps = 0;
    for (int64_t row = top; row < top + block[0]; row++)
        for (int64_t column = left; column < left + block[1]; column++)
            gaps += ow_sparse_find(csr, (const int64_t[]){row, column}) < 0;
    return gaps;
}

static bool seems_made_of(const OwView *csr, const int32_t *block)
{
    if (csr->type.dims[0] % block[0] != 0 || csr->type.dims[1] % block[1] != 0)
        return false;
    int64_t allowed = (int64_t)SAMPLES * block[0] * block[1] * (100 - PERCENT_FULL) / 100;
    for (int64_t i = 0; i < SAMPLES && allowed >= 0; i++)
        allowed -= count_gaps(csr, csr->count / SAMPLES * i, block);
    return allowed >= 0;
}

static bool is_weight(const OwValue *value)
{
    const OwType *type = &value->fact.type;
    if (!value->fact.constant || type->format != OW_CSR || type->rank != 2)
        return false;
    for (const OwUse *use = value->uses; use; use = use->next)
        if (use->node->op->id != OW_OP_SPARSE_MATMUL && use->node->op->id != OW_OP_SPARSE_CONV)
            return false;
    return value->fact.constant->view.count >= SAMPLES;
}

static bool has_barred_reader(const OwValue *value, const OwGate *gate)
{
    for (const OwUse *use = value->uses; use; use = use->next)
        if (ow_gate_bars(gate, use->node))
            return true;
    return false;
}

static bool store_blocks(OwValue *weight, const OwGate *gate, OwError **error)
{
    OwTensor *csr = weight->fact.constant;
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        if (!seems_made_of(&csr->view, shapes[i]))
            continue;
        g_autoptr(OwTensor) bsr = ow_tensor_convert(csr, OW_BSR, shapes[i], error);
        if (!bsr)
            return false;
        if (bsr->view.count / 100 * PERCENT_FULL > csr->view.count)
            continue;
        OwValue *blocked = ow_graph_add_constant(weight->graph, bsr);
        blocked->name = weight->name;
        blocked->producer->name = weight->producer->name;
        blocked->producer->history = weight->producer->history;
        blocked->producer->tag = weight->producer->tag;
        ow_value_replace(weight, blocked);
        if (!has_barred_reader(blocked, gate)) {
            ow_node_remove(weight->producer);
            break;
        }
        ow_value_replace(blocked, weight);
        ow_node_remove(blocked->producer);
    }
    return true;
}

bool ow_model_store_blocks(OwModel *model, const OwGate *gate, OwError **error)
{
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (guint i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (node->op->id == OW_OP_CONSTANT && is_weight(node->out[0]) &&
            !store_blocks(node->out[0], gate, error))
            return false;
    }
    return true;
}
