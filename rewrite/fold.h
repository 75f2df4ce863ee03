/* Constant folding, within bounds: a compact form is never expanded. */
#ifndef OW_REWRITE_FOLD_H
#define OW_REWRITE_FOLD_H

#include "ir/graph.h"

/* Folds for one pass over a model, and lets the caller cancel that pass. A zeroed one gives each
 * fold the budget of a model without constants. */
typedef struct OwFolder {
    OwFoldAccount *account;
    bool (*tick)(void *data); /* As in OwRewriteOptions. */
    void *data;
    uint64_t work; /* Since the last tick. */
    bool cancelled;
} OwFolder;

/* The model's account, with the constants that it has by now. */
OwFoldAccount *ow_fold_update_account(OwModel *model);
/* For the pass to call at each node. Fails once the caller has cancelled, in a fold too. */
bool ow_folder_go_on(OwFolder *folder, OwError **error);

/* Sets `outputs` to new tensors if every input that is present is a constant, the results are not
 * much larger, and the model's budget is not spent. An operator that fails is not folded: the run
 * will say why, if it gets there. */
bool ow_fold(OwFolder *folder, const OwOp *op, const OwAttrs *attrs, const OwFact *const *inputs,
             size_t n_inputs, OwTensor **outputs, size_t n_outputs);

/* The input whose name a folded result should keep, as a transposed weight keeps the weight's; or
 * n_inputs if none is large enough to be one. */
size_t ow_fold_namesake(const OwFact *const *inputs, size_t n_inputs);

/* The tensor that a fact spells out, or NULL if not all of its elements are numbers. */
OwTensor *ow_fold_known_ints(const OwFact *fact);

#endif
