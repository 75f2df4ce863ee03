/* The shape function of an operator that a rule file declares. */
#include "rewrite/bind.h"
#include "rewrite/builtins.h"
#include "rewrite/eval.h"

static OwTerm input_term(const OwInfer *infer, size_t index)
{
    const OwFact *fact = ow_infer_input(infer, index);
    return fact ? (OwTerm){.kind = OW_TERM_TENSOR, .fact = fact} : OW_ABSENT_TERM;
}

static bool bind_inputs(OwBinder *binder, const OwInfer *infer, OwError **error)
{
    const OwDeclaration *declaration = infer->op->data;
    for (size_t i = 0; i < declaration->n_inputs; i++) {
        const OwExpr *pattern = declaration->inputs[i];
        OwTerm term = input_term(infer, i);
        if (pattern->kind == OW_EXPR_SPREAD) {
            const size_t count = MAX(infer->n_in, i) - i;
            OwTerm *items = ow_eval_new(binder->eval, OwTerm, count);
            for (size_t j = 0; j < count; j++)
                items[j] = input_term(infer, i + j);
            term = ow_term_list(items, count);
        }
        if (!ow_bind(binder, pattern, term, NULL)) {
            g_autoptr(GString) expected = g_string_new(NULL);
            ow_expr_append(expected, pattern);
            g_string_append_printf(expected, " as input %zu", i + 1);
            return ow_infer_refuse(infer, expected->str, error);
        }
    }
    return true;
}

/* Unknown for a part that the declaration leaves out. */
static bool evaluate_part(OwEval *eval, const OwExpr *expr, OwTerm *term)
{
    *term = OW_UNKNOWN_TERM;
    return !expr || ow_eval_expr(eval, expr, term);
}

static bool evaluate_type(OwEval *eval, const OwConstraint *declared, OwType *type)
{
    OwTerm dtype, dims, fill;
    if (!evaluate_part(eval, declared->dtype, &dtype) ||
        !evaluate_part(eval, declared->dims, &dims) || !evaluate_part(eval, declared->fill, &fill))
        return false;
    int64_t code = 0;
    if (ow_term_get_int(dtype, &code) && code == (OwDtype)code && ow_dtype_size((OwDtype)code) > 0)
        type->dtype = (OwDtype)code;
    if (declared->klass == OW_CLASS_FORMAT || declared->klass == OW_CLASS_SPARSE)
        type->format = declared->klass == OW_CLASS_FORMAT ? declared->format : OW_CSR;
    if (type->format == OW_BSR)
        type->block[0] = type->block[1] = 1;
    ow_term_get_float(fill, &type->fill);

    dims = ow_term_as_list(eval, dims);
    if (dims.kind != OW_TERM_LIST)
        return true;
    if (dims.count > OW_MAX_RANK)
        return ow_eval_fail(eval, "a result has more than %d axes", OW_MAX_RANK);
    type->rank = (int32_t)dims.count;
    for (size_t i = 0; i < dims.count; i++) {
        const OwTerm size = ow_term_as_number(dims.items[i]);
        type->dims[i] = size.kind == OW_TERM_INT ? size.integer : OW_DIM_UNKNOWN;
        if (ow_dim_is_number(type->dims[i]) && type->dims[i] < 0)
            return ow_term_refuse(eval, "a result", "sizes of at least 0", dims);
    }
    return true;
}

bool ow_infer_declared(const OwInfer *infer, OwError **error)
{
    const OwDeclaration *declaration = infer->op->data;
    g_auto(OwEval) eval = {.symbols = infer->symbols};
    OwBinder binder = ow_binder_begin(&eval, declaration->n_slots);
    binder.lenient = true;
    const OwAttrSpec *specs = infer->op->attrs;
    for (size_t i = 0; specs && specs[i].attr.name; i++) {
        const OwExpr *name = declaration->attr_names[i];
        if (name && name->slot >= 0)
            eval.frame[name->slot] =
                ow_term_from_attr(&eval, ow_attrs_find(infer->attrs, specs[i].attr.name));
    }
    if (!bind_inputs(&binder, infer, error))
        return false;
    for (size_t i = 0; i < MIN(infer->n_out, declaration->n_results); i++) {
        if (!evaluate_type(&eval, &declaration->results[i], &infer->out[i].type)) {
            g_propagate_error(error, g_steal_pointer(&eval.error));
            return false;
        }
    }
    return true;
}
