/* ScatterND that adds f32 slices, or keeps the largest or least: how graph networks combine the
 * messages to a node. The updates are applied in order, on one thread. */
#include "backends/cpu/elementwise.h"
#include "backends/cpu/work.h"
#include "ir/operands.h"

enum { DATA, INDICES, UPDATES };

static const OwMap *find_reduction(const OwNodeInfo *node, OwIsa isa)
{
    static const char *const names[][2] = {{"add", "Add"}, {"max", "Max"}, {"min", "Min"}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (ow_attrs_say(&node->attrs, "reduction", names[i][0]))
            return ow_map_find(isa, names[i][1], OW_F32, OW_F32);
    return NULL;
}

static bool supports(const OwNodeInfo *node)
{
    return ow_cpu_is_plain(node->inputs[DATA].type, OW_F32) && ow_cpu_is_row_major(node) &&
           node->inputs[INDICES].type->dtype == OW_I64 && find_reduction(node, OW_ISA_SCALAR);
}

static bool run(const OwCpuNode *self, OwCall *call)
{
    const OwView *y = &call->outputs[0], *indices = call->inputs[INDICES];
    const int depth = (int)indices->type.dims[indices->type.rank - 1];
    const size_t count = ow_cpu_count_axes(&indices->type, 0, indices->type.rank - 1);
    const OwMap *reduction = find_reduction(call->node, self->isa);
    OwMapOperands operands = {.count = ow_cpu_count_axes(&y->type, depth, y->type.rank)};
    memcpy(y->data, call->inputs[DATA]->data, (size_t)y->count * sizeof(float));

    const int64_t *index = indices->data;
    for (size_t i = 0; i < count; i++) {
        int64_t slice = 0;
        for (int axis = 0; axis < depth; axis++, index++) {
            const int64_t size = y->type.dims[axis];
            if (*index < -size || *index >= size)
                return ow_cpu_refuse_index(call, *index, size);
            slice = slice * size + *index + (*index < 0 ? size : 0);
        }
        operands.in[0] = operands.out = (float *)y->data + (size_t)slice * operands.count;
        operands.in[1] = (const float *)call->inputs[UPDATES]->data + i * operands.count;
        reduction->apply(&operands);
    }
    return true;
}

const OwCpuKernel ow_cpu_scatter_kernels[] = {
    {.op = "ScatterND", .supports = supports, .run = run},
    {0},
};
