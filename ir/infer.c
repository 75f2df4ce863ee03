/* What every shape function shares: facts, the checks of an operator's row, broadcasting. */
#include "ir/infer.h"

#include <string.h>

void ow_fact_init(OwFact *fact, const OwType *type)
{
    fact->type = type ? *type : (OwType){.rank = OW_RANK_UNKNOWN};
    fact->constant = NULL;
    fact->stored = OW_DIM_UNKNOWN;
    fact->n_ints = -1;
}

void ow_fact_init_constant(OwFact *fact, OwTensor *tensor)
{
    const OwView *view = &tensor->view;
    const OwDtype dtype = view->type.dtype;
    ow_fact_init(fact, &view->type);
    fact->constant = tensor;
    if (ow_type_is_sparse(&view->type))
        fact->stored = view->count;
    if (ow_type_is_sparse(&view->type) || view->type.layout != 0 || ow_dtype_is_float(dtype) ||
        view->count > OW_MAX_INTS)
        return;
    fact->n_ints = (int)view->count;
    for (int i = 0; i < fact->n_ints; i++) {
        const int64_t number = ow_load_int(dtype, view->data, i);
        fact->ints[i] = dtype == OW_U64 && number < 0 ? OW_DIM_UNKNOWN : ow_dim_from_number(number);
    }
}

bool ow_infer_refuse(const OwInfer *infer, const char *expected, OwError **error)
{
    enum { MOST_SHOWN = 8 };
    g_autoptr(GString) types = g_string_new(infer->n_in > 0 ? "" : "no inputs");
    for (size_t i = 0; i < MIN(infer->n_in, MOST_SHOWN); i++) {
        if (i > 0)
            g_string_append(types, i + 1 < infer->n_in ? ", " : " and ");
        if (infer->in[i])
            ow_type_append(types, infer->symbols, &infer->in[i]->type);
        else
            g_string_append(types, "none");
    }
    return ow_fail(error, OW_ERROR_MODEL, "needs %s, but has %s%s", expected, types->str,
                   infer->n_in > MOST_SHOWN ? " and more" : "");
}

/* `group` holds the element types that the classes T and U have shown so far. */
static bool check_dtype(const OwInfer *infer, size_t index, OwDtype group[2], OwError **error)
{
    const OwDtype dtype = infer->in[index]->type.dtype;
    const char klass = ow_op_input_class(infer->op, index);
    if (dtype == OW_DTYPE_UNKNOWN)
        return true;
    if (klass == 'T' || klass == 'U') {
        OwDtype *shared = &group[klass - 'T'];
        if (*shared != OW_DTYPE_UNKNOWN && *shared != dtype)
            return ow_infer_refuse(infer, "operands of one element type", error);
        *shared = dtype;
    }
    if (klass != 'B' || dtype == OW_BOOL)
        return true;
    g_autofree char *expected = g_strdup_printf("bools as input %zu", index + 1);
    return ow_infer_refuse(infer, expected, error);
}

static bool check_operands(const OwInfer *infer, OwError **error)
{
    const OwOp *op = infer->op;
    if (!op->inputs)
        return true;
    const size_t letters = strcspn(op->inputs, "*");
    if (infer->n_in > ow_op_max_inputs(op))
        return ow_infer_refuse(infer, "fewer inputs", error);
    const bool reads_type_only = op->id == OW_OP_SHAPE || op->id == OW_OP_SIZE;
    OwDtype group[2] = {OW_DTYPE_UNKNOWN, OW_DTYPE_UNKNOWN};
    for (size_t i = 0; i < MAX(infer->n_in, letters); i++) {
        const OwFact *input = ow_infer_input(infer, i);
        if (!input && g_ascii_isupper(op->inputs[MIN(i, letters - 1)]))
            return ow_fail(error, OW_ERROR_MODEL, "lacks its input %zu, which is required", i + 1);
        if (!input)
            continue;
        if (ow_type_is_sparse(&input->type) && !(op->traits & OW_TRAIT_SPARSE))
            return ow_infer_refuse(infer, "dense operands", error);
        if (input->type.layout != 0 && op->id != OW_OP_FOREIGN && !reads_type_only)
            return ow_infer_refuse(infer, "row-major operands", error);
        if (!check_dtype(infer, i, group, error))
            return false;
    }
    return true;
}

bool ow_infer(const OwInfer *infer, OwError **error)
{
    for (size_t i = 0; i < infer->n_out; i++)
        ow_fact_init(&infer->out[i], NULL);
    return check_operands(infer, error) && (!infer->op->infer || infer->op->infer(infer, error));
}

bool ow_broadcast_type(OwSymbols *symbols, OwType *result, const OwType *other)
{
    if (result->rank < 0 || other->rank < 0) {
        result->rank = OW_RANK_UNKNOWN;
        return true;
    }
    const int rank = MAX(result->rank, other->rank);
    for (int back = 1; back <= rank; back++) {
        const OwDim a = back <= result->rank ? result->dims[result->rank - back] : 1;
        const OwDim b = back <= other->rank ? other->dims[other->rank - back] : 1;
        if (a != 1 && b != 1 && !ow_dims_agree(a, b))
            return false;
        result->dims[rank - back] = ow_dim_broadcast(symbols, a, b);
    }
    result->rank = rank;
    return true;
}

bool ow_normalize_axis(int64_t *axis, int rank, OwError **error)
{
    if (*axis < -rank || *axis >= rank)
        return ow_fail(error, OW_ERROR_MODEL,
                       "axis %" G_GINT64_FORMAT " is out of range for a tensor of rank %d", *axis,
                       rank);
    *axis += *axis < 0 ? rank : 0;
    return true;
}

bool ow_infer_return(const OwInfer *infer, OwError **error)
{
    for (size_t i = 0; i < infer->n_in; i++)
        if (!infer->in[i])
            return ow_fail(error, OW_ERROR_MODEL, "lacks its result %zu", i + 1);
    return true;
}

bool ow_infer_constant(const OwInfer *infer, OwError **error G_GNUC_UNUSED)
{
    ow_fact_init_constant(infer->out, ow_attrs_get_tensor(infer->attrs, "value"));
    return true;
}
