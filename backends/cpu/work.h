/* What the row-major kernels share: their operands, and dividing their work among threads. */
#ifndef OW_BACKENDS_CPU_WORK_H
#define OW_BACKENDS_CPU_WORK_H

#include "backends/cpu/activation.h"
#include "backends/cpu/registry.h"
#include "ir/attrs.h"

G_BEGIN_DECLS

typedef void (*OwRangeTask)(void *context, size_t begin, size_t end, size_t thread);

/* Runs `task` on ranges that cover [0, count), where one item takes about as long as adding `cost`
 * floats. The cuts depend on the thread count, so results must not depend on them. False if the
 * call was cancelled. */
bool ow_cpu_split(OwCall *call, size_t count, size_t cost, OwRangeTask task, void *context);

/* These two give NULL for an input that is absent or past the last. */
static inline const OwType *ow_cpu_input_type(const OwNodeInfo *node, size_t index)
{
    return index < node->n_inputs ? node->inputs[index].type : NULL;
}

static inline const void *ow_cpu_input_data(const OwCall *call, size_t index)
{
    return index < call->node->n_inputs && call->inputs[index] ? call->inputs[index]->data : NULL;
}

/* Whether `type` is not NULL, and dense and row-major with these elements. */
bool ow_cpu_is_plain(const OwType *type, OwDtype dtype);
/* Whether no input has a layout of its own. */
bool ow_cpu_is_row_major(const OwNodeInfo *node);
/* Whether every input that is present and every result is plain f32. */
bool ow_cpu_takes_floats(const OwNodeInfo *node);

/* The product of the sizes on the axes from `first` up to `end`. */
size_t ow_cpu_count_axes(const OwType *type, int first, int end);
/* The attribute `axis`, which the shape function has accepted for `type`, counted from the front.
 */
int ow_cpu_get_axis(const OwCall *call, const OwType *type);

/* Sets the fault for an index that is out of range, and is false. */
bool ow_cpu_refuse_index(const OwCall *call, int64_t index, int64_t size);

/* What a product does to each row of its result: adds a vector, and then applies a function. */
typedef struct OwEpilogue {
    const float *bias; /* Or NULL. */
    OwActivation activation;
} OwEpilogue;

/* Checks input `index`, an optional f32 [width], and the optional attribute `activation`. */
bool ow_epilogue_check(const OwNodeInfo *node, size_t index, OwDim width, OwFault *fault);
OwEpilogue ow_epilogue_get(const OwCall *call, size_t index);

G_END_DECLS

#endif
