/* Constant folding, within bounds. */
#include "rewrite/fold.h"

#include "backends/evaluate.h"

/* A result may have this many elements, or as many as its operands have together. */
enum { SMALL_RESULT = 4096 };
static const uint64_t max_folded_bytes = UINT64_C(1) << 32;

/* A sparse operand may become a dense vector along one of its axes, but no more. */
static uint64_t weight_of(const OwView *view)
{
    return (uint64_t)view->count * (ow_type_is_sparse(&view->type) ? view->type.rank : 1) +
           ow_view_indptr_length(view);
}

static bool results_are_small(const OwInfer *infer, uint64_t allowed)
{
    if (!ow_infer(infer, NULL))
        return false;
    for (size_t i = 0; i < infer->n_out; i++) {
        const OwType *type = &infer->out[i].type;
        if (!ow_type_is_sparse(type) && ow_type_is_static(type) &&
            (uint64_t)ow_type_count(type) > allowed)
            return false;
    }
    return true;
}

bool ow_fold(const OwOp *op, const OwAttrs *attrs, const OwFact *const *inputs, size_t n_inputs,
             OwTensor **outputs, size_t n_outputs)
{
    if (op->id == OW_OP_FOREIGN || op->id == OW_OP_CONSTANT ||
        (op->traits & (OW_TRAIT_EXPANDS | OW_TRAIT_CONTROL)))
        return false;
    uint64_t allowed = 0;
    for (size_t i = 0; i < n_inputs; i++) {
        if (inputs[i] && !inputs[i]->constant)
            return false;
        allowed += inputs[i] ? weight_of(&inputs[i]->constant->view) : 0;
    }
    allowed = MAX(allowed, SMALL_RESULT);
    g_autofree OwFact *facts = g_new(OwFact, n_outputs);
    const OwInfer infer = {op, attrs, NULL, n_inputs, n_outputs, inputs, facts};
    if (!results_are_small(&infer, allowed))
        return false;

    /* Sizes that depend on the data, and the kernel's scratch memory, are bounded in bytes. */
    const uint64_t max_bytes = MIN(allowed * 64 + (1 << 20), max_folded_bytes);
    g_autofree OwTensor **tensors = g_new(OwTensor *, n_inputs);
    for (size_t i = 0; i < n_inputs; i++)
        tensors[i] = inputs[i] ? inputs[i]->constant : NULL;
    return ow_evaluate(op, attrs, tensors, n_inputs, outputs, n_outputs, max_bytes, NULL);
}

size_t ow_fold_namesake(const OwFact *const *inputs, size_t n_inputs)
{
    size_t namesake = n_inputs;
    int64_t most = OW_MAX_INTS;
    for (size_t i = 0; i < n_inputs; i++) {
        if (inputs[i] && inputs[i]->constant && inputs[i]->constant->view.count > most) {
            most = inputs[i]->constant->view.count;
            namesake = i;
        }
    }
    return namesake;
}

OwTensor *ow_fold_known_ints(const OwFact *fact)
{
    if (fact->n_ints < 0 || !ow_type_is_static(&fact->type) ||
        ow_type_count(&fact->type) != fact->n_ints || ow_type_is_sparse(&fact->type))
        return NULL;
    for (int i = 0; i < fact->n_ints; i++)
        if (!ow_dim_is_number(fact->ints[i]))
            return NULL;
    OwTensor *tensor = ow_tensor_new(&fact->type, 0, NULL, NULL);
    for (int i = 0; tensor && i < fact->n_ints; i++)
        ow_store_int(fact->type.dtype, tensor->view.data, i, fact->ints[i]);
    return tensor;
}
