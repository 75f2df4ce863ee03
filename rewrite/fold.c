/* Constant folding, within bounds. */
#include "rewrite/fold.h"

#include "backends/evaluate.h"

/* A result may have this many elements, or as many as its operands have together. */
enum { SMALL_RESULT = 4096 };
static const uint64_t max_folded_bytes = UINT64_C(1) << 32;
/* Each fold may be small, and yet a chain of them double a constant again and again. So a model has
 * a budget for the elements that its folds make, and one as large for those that they scan. */
enum { BASE_BUDGET = 1 << 26, BUDGET_PER_ELEMENT = 32 };
/* In elements, too. */
enum { WORK_PER_TICK = 1 << 20, WORK_PER_NODE = 1 << 8 };

/* A sparse operand may become a dense vector along one of its axes, but no more. */
static uint64_t weight_of(const OwView *view)
{
    return (uint64_t)view->count * (ow_type_is_sparse(&view->type) ? view->type.rank : 1) +
           ow_view_indptr_length(view);
}

OwFoldAccount *ow_fold_update_account(OwModel *model)
{
    uint64_t present = 0;
    for (const OwNode *node = model->graph->first; node; node = node->next)
        if (node->op->id == OW_OP_CONSTANT)
            present += weight_of(&node->out[0]->fact.constant->view);
    OwFoldAccount *account = &model->folding;
    account->brought = MAX(account->brought, present - MIN(present, account->made));
    return account;
}

static uint64_t budget_left(const OwFoldAccount *account, uint64_t spent)
{
    const uint64_t budget = BASE_BUDGET + BUDGET_PER_ELEMENT * account->brought;
    return budget - MIN(spent, budget);
}

static bool note_work(OwFolder *folder, uint64_t work)
{
    folder->work += work;
    if (folder->tick && !folder->cancelled && folder->work >= WORK_PER_TICK) {
        folder->work = 0;
        folder->cancelled = !folder->tick(folder->data);
    }
    return !folder->cancelled;
}

bool ow_folder_go_on(OwFolder *folder, OwError **error)
{
    return note_work(folder, WORK_PER_NODE) || ow_fail(error, OW_ERROR_CANCELLED, "cancelled");
}

typedef struct Fold {
    OwFolder *folder;
    OwFoldAccount *account;
    uint64_t operands; /* Their elements. */
} Fold;

/* A kernel that does more than go over its operands asks this between such rounds. So the count of
 * its calls measures its work, and unlike a clock it gives the same result everywhere. */
static bool is_cut_off(void *data)
{
    const Fold *fold = data;
    if (fold->operands > budget_left(fold->account, fold->account->scanned))
        return true;
    fold->account->scanned += fold->operands;
    return !note_work(fold->folder, fold->operands);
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

bool ow_fold(OwFolder *folder, const OwOp *op, const OwAttrs *attrs, const OwFact *const *inputs,
             size_t n_inputs, OwTensor **outputs, size_t n_outputs)
{
    if (op->id == OW_OP_FOREIGN || op->id == OW_OP_CONSTANT ||
        (op->traits & (OW_TRAIT_EXPANDS | OW_TRAIT_CONTROL)))
        return false;
    OwFoldAccount own = {0};
    Fold fold = {folder, folder->account ? folder->account : &own, 0};
    for (size_t i = 0; i < n_inputs; i++) {
        if (inputs[i] && !inputs[i]->constant)
            return false;
        fold.operands += inputs[i] ? weight_of(&inputs[i]->constant->view) : 0;
    }
    /* Sizes and axes are folded past the budget too, since rules depend on them. */
    const uint64_t left = MAX(budget_left(fold.account, fold.account->made), OW_MAX_INTS);
    const uint64_t allowed = MIN(MAX(fold.operands, SMALL_RESULT), left);
    g_autofree OwFact *facts = g_new(OwFact, n_outputs);
    const OwInfer infer = {op, attrs, NULL, n_inputs, n_outputs, inputs, facts};
    if (!results_are_small(&infer, allowed) || !note_work(folder, fold.operands))
        return false;

    /* Sizes that depend on the data, and the kernel's scratch memory, are bounded in bytes. */
    const OwHost host = {.max_bytes = MIN(allowed * 64 + (1 << 20), max_folded_bytes),
                         .threads = 1,
                         .cancelled = is_cut_off,
                         .cancel_data = &fold};
    g_autofree OwTensor **tensors = g_new(OwTensor *, n_inputs);
    for (size_t i = 0; i < n_inputs; i++)
        tensors[i] = inputs[i] ? inputs[i]->constant : NULL;
    if (!ow_evaluate_on(&host, op, attrs, tensors, n_inputs, outputs, n_outputs, NULL))
        return false;
    for (size_t i = 0; i < n_outputs; i++)
        fold.account->made += weight_of(&outputs[i]->view);
    return true;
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
