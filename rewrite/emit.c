/* Turning terms into operands, attributes and nodes. */
#include "rewrite/emit.h"

#include "ir/sparse.h"
#include "rewrite/builtins.h"
#include "rewrite/fold.h"
#include "rewrite/sizes.h"

static bool holds_float(OwTerm term)
{
    for (size_t i = 0; term.kind == OW_TERM_LIST && i < term.count; i++)
        if (holds_float(term.items[i]))
            return true;
    return term.kind == OW_TERM_FLOAT ||
           (term.kind == OW_TERM_TENSOR && ow_dtype_is_float(term.fact->type.dtype));
}

static bool store_number(const OwView *view, int64_t i, OwTerm term)
{
    const OwDtype dtype = view->type.dtype;
    int64_t integer = 0;
    double number = 0;
    if (!ow_dtype_is_float(dtype) && ow_term_get_int(term, &integer)) {
        ow_store_int(dtype, view->data, i, integer);
        return ow_load_int(dtype, view->data, i) == integer &&
               (integer >= 0 || ow_dtype_is_signed(dtype));
    }
    if (!ow_term_get_float(term, &number))
        return false;
    ow_store_float(dtype, view->data, i, number);
    return ow_dtype_is_float(dtype) || ow_load_float(dtype, view->data, i) == number;
}

static bool emit_numbers(OwEval *eval, OwTerm list, int rank, OwDtype dtype, OwTerm *result)
{
    const OwType type = ow_type_dense(dtype, rank, &(OwDim){(OwDim)list.count});
    OwTensor *tensor = ow_tensor_new(&type, 0, NULL, &eval->error);
    if (!tensor)
        return false;
    bool exact = true;
    for (size_t i = 0; i < list.count; i++)
        exact &= store_number(&tensor->view, (int64_t)i, list.items[i]);
    const OwTerm term = ow_term_take_tensor(eval, tensor);
    *result = exact ? term : OW_UNKNOWN_TERM;
    return true;
}

/* Applies an operator of one or two operands, with at most one integer attribute. */
static bool apply(OwEval *eval, OwOpId id, OwTerm *operand, OwTerm second, const char *attr,
                  int64_t number)
{
    g_auto(OwAttrs) attrs = {0};
    if (attr)
        ow_attrs_set_int(&attrs, attr, number);
    const OwTerm args[] = {*operand, second};
    return ow_emit_op(eval, &ow_op_table[id], ow_term_list(args, 2), &attrs, 1, operand);
}

static bool cast(OwEval *eval, OwTerm *tensor, OwDtype dtype)
{
    return tensor->kind != OW_TERM_TENSOR || tensor->fact->type.dtype == dtype ||
           apply(eval, OW_OP_CAST, tensor, OW_ABSENT_TERM, "to", dtype);
}

static OwTerm emit_sizes(OwEval *eval, OwTerm list)
{
    if (!eval->graph)
        return OW_UNKNOWN_TERM;
    OwDim *dims = ow_eval_new(eval, OwDim, list.count);
    for (size_t i = 0; i < list.count; i++)
        dims[i] = list.items[i].integer;
    g_autoptr(GPtrArray) near = g_ptr_array_new();
    for (size_t r = 0; r < eval->n_roots; r++)
        for (size_t i = 0; i < eval->roots[r]->n_in; i++)
            g_ptr_array_add(near, eval->roots[r]->in[i]);
    OwValue *sizes =
        ow_build_sizes(eval->graph, dims, list.count, (OwValue **)near->pdata, near->len);
    return sizes ? ow_term_value(sizes) : OW_UNKNOWN_TERM;
}

/* For a list that holds values, each of which gives all its elements. */
static bool emit_concatenation(OwEval *eval, OwTerm list, OwDtype dtype, OwTerm *result)
{
    const OwTerm any_length = ow_term_int(-1);
    OwTerm *parts = ow_eval_new(eval, OwTerm, list.count);
    for (size_t i = 0; i < list.count; i++) {
        OwTerm *part = &parts[i];
        const bool tensor = list.items[i].kind == OW_TERM_TENSOR;
        if (!ow_emit_tensor(eval, tensor ? list.items[i] : ow_term_list(list.items + i, 1), dtype,
                            part) ||
            !cast(eval, part, dtype))
            return false;
        if (part->kind == OW_TERM_TENSOR && part->fact->type.rank != 1 &&
            !apply(eval, OW_OP_RESHAPE, part, ow_term_list(&any_length, 1), NULL, 0))
            return false;
    }
    *result = parts[0];
    g_auto(OwAttrs) attrs = {0};
    ow_attrs_set_int(&attrs, "axis", 0);
    return list.count == 1 || ow_emit_op(eval, &ow_op_table[OW_OP_CONCAT],
                                         ow_term_list(parts, list.count), &attrs, 1, result);
}

static bool emit_list(OwEval *eval, OwTerm list, int rank, OwDtype dtype, OwTerm *result)
{
    size_t numbers = 0, integers = 0;
    *result = OW_UNKNOWN_TERM;
    for (size_t i = 0; i < list.count; i++) {
        const OwTerm item = list.items[i];
        if (item.kind == OW_TERM_UNKNOWN)
            return true;
        if (item.kind != OW_TERM_INT && item.kind != OW_TERM_FLOAT && item.kind != OW_TERM_TENSOR)
            return ow_term_refuse(eval, "an operand", "a value, a number or a list of those", item);
        integers += item.kind == OW_TERM_INT;
        numbers += item.kind == OW_TERM_FLOAT ||
                   (item.kind == OW_TERM_INT && ow_dim_is_number(item.integer));
    }
    if (numbers == list.count)
        return emit_numbers(eval, list, rank, dtype, result);
    if (integers < list.count)
        return emit_concatenation(eval, list, dtype, result);
    *result = emit_sizes(eval, list);
    return (rank == 1 || apply(eval, OW_OP_SQUEEZE, result, OW_ABSENT_TERM, NULL, 0)) &&
           cast(eval, result, dtype);
}

static bool emit_pruned_form(OwEval *eval, OwTerm term, OwTerm *result)
{
    OwTensor *sparse =
        ow_tensor_convert(term.value->fact.constant, term.fact->type.format, NULL, &eval->error);
    if (!sparse)
        return false;
    *result = ow_term_take_tensor(eval, sparse);
    result->name = term.name;
    return true;
}

bool ow_emit_tensor(OwEval *eval, OwTerm term, OwDtype dtype, OwTerm *result)
{
    if (ow_term_is_pruned_form(term))
        return emit_pruned_form(eval, term, result);
    *result = term;
    if (term.kind == OW_TERM_TENSOR || term.kind == OW_TERM_ABSENT || term.kind == OW_TERM_UNKNOWN)
        return true;
    if (dtype == OW_DTYPE_UNKNOWN)
        dtype = holds_float(term) ? OW_F32 : OW_I64;
    if (term.kind == OW_TERM_LIST)
        return emit_list(eval, term, 1, dtype, result);
    return emit_list(eval, ow_term_list(&term, 1), 0, dtype, result);
}

OwValue *ow_emit_value(OwEval *eval, OwTerm tensor)
{
    if (tensor.kind != OW_TERM_TENSOR || tensor.value)
        return tensor.kind == OW_TERM_TENSOR ? tensor.value : NULL;
    OwValue *constant = ow_graph_add_constant(eval->graph, tensor.fact->constant);
    constant->name = tensor.name;
    return constant;
}

static OwDtype root_dtype(const OwEval *eval)
{
    const bool has = eval->n_roots > 0 && eval->roots[0]->n_out > 0;
    return has ? eval->roots[0]->out[0]->fact.type.dtype : OW_DTYPE_UNKNOWN;
}

/* The element type for a number or list as input `index`; unknown if the one that it has to share
 * is. With none to share, floats follow the other operands, and then the root. */
static OwDtype operand_dtype(const OwEval *eval, const OwOp *op, OwTerm args, size_t index)
{
    const char klass = ow_op_input_class(op, index);
    const bool shares = klass == 'T' || klass == 'U';
    bool floats = holds_float(args.items[index]), has_partner = false;
    OwDtype nearby = OW_DTYPE_UNKNOWN;
    for (size_t i = args.count; i-- > 0;) {
        const OwTerm other = args.items[i];
        const bool partner = shares && ow_op_input_class(op, i) == klass;
        floats |= partner && holds_float(other);
        if (other.kind != OW_TERM_TENSOR)
            continue;
        if (partner && other.fact->type.dtype != OW_DTYPE_UNKNOWN)
            return other.fact->type.dtype;
        has_partner |= partner;
        nearby = holds_float(other) ? other.fact->type.dtype : nearby;
    }
    if (has_partner || klass == 'B')
        return has_partner ? OW_DTYPE_UNKNOWN : OW_BOOL;
    const bool choice = op->id == OW_OP_WHERE && ow_dtype_is_float(root_dtype(eval));
    if (!floats && !choice)
        return OW_I64;
    if (nearby != OW_DTYPE_UNKNOWN && klass != 'I')
        return nearby;
    return ow_dtype_is_float(root_dtype(eval)) && klass != 'I' ? root_dtype(eval) : OW_F32;
}

static bool takes_sparse(const OwOp *op, size_t index)
{
    if (op->infer != ow_infer_declared || !(op->traits & OW_TRAIT_SPARSE))
        return op->traits & OW_TRAIT_SPARSE;
    const OwDeclaration *declaration = op->data;
    const OwConstraint *wanted =
        declaration->inputs[MIN(index, declaration->n_inputs - 1)]->constraint;
    return wanted && (wanted->klass == OW_CLASS_SPARSE || wanted->klass == OW_CLASS_FORMAT);
}

static bool emit_operand(OwEval *eval, const OwOp *op, OwTerm args, size_t index, OwTerm *operand)
{
    const OwTerm arg = args.items[index];
    const bool literal = arg.kind != OW_TERM_TENSOR && arg.kind != OW_TERM_ABSENT;
    const OwDtype dtype = literal ? operand_dtype(eval, op, args, index) : OW_DTYPE_UNKNOWN;
    *operand = OW_UNKNOWN_TERM;
    if (literal && dtype == OW_DTYPE_UNKNOWN)
        return true;
    if (!ow_emit_tensor(eval, arg, dtype, operand))
        return false;
    if (operand->kind != OW_TERM_TENSOR || !ow_type_is_sparse(&operand->fact->type) ||
        takes_sparse(op, index))
        return true;
    /* Beside its reader, not its operand: a branch that is not taken should not pay for it. */
    return apply(eval, OW_OP_SPARSE_TO_DENSE, operand, OW_ABSENT_TERM, NULL, 0);
}

static bool fold_now(OwEval *eval, const OwOp *op, OwTerm operands, const OwAttrs *attrs,
                     OwTerm *results, size_t n_results)
{
    const OwFact **facts = ow_eval_new(eval, const OwFact *, operands.count);
    for (size_t i = 0; i < operands.count; i++)
        facts[i] = operands.items[i].kind == OW_TERM_TENSOR ? operands.items[i].fact : NULL;
    OwTensor **tensors = ow_eval_new(eval, OwTensor *, n_results);
    if (!ow_fold(&eval->folder, op, attrs, facts, operands.count, tensors, n_results))
        return false;
    const size_t namesake = ow_fold_namesake(facts, operands.count);
    for (size_t i = 0; i < n_results; i++) {
        results[i] = ow_term_take_tensor(eval, tensors[i]);
        results[i].name = namesake < operands.count ? operands.items[namesake].name : NULL;
    }
    return true;
}

static bool add_node(OwEval *eval, const OwOp *op, OwTerm operands, OwAttrs *attrs, OwTerm *results,
                     size_t n_results)
{
    eval->work += n_results * sizeof(OwValue) / sizeof(OwTerm);
    OwValue **inputs = ow_eval_new(eval, OwValue *, operands.count);
    for (size_t i = 0; i < operands.count; i++)
        inputs[i] = ow_emit_value(eval, operands.items[i]);
    OwNode *node =
        ow_graph_add_node(eval->graph, op, inputs, operands.count, attrs, n_results, &eval->error);
    if (!node || !ow_node_infer(node, NULL, &eval->error))
        return false;
    for (size_t i = 0; i < n_results; i++)
        results[i] = ow_term_value(node->out[i]);
    return true;
}

bool ow_emit_op(OwEval *eval, const OwOp *op, OwTerm args, OwAttrs *attrs, size_t wanted,
                OwTerm *result)
{
    while (args.count > 0 && args.items[args.count - 1].kind == OW_TERM_ABSENT)
        args.count--;
    OwTerm *items = ow_eval_new(eval, OwTerm, args.count);
    *result = OW_UNKNOWN_TERM;
    for (size_t i = 0; i < args.count; i++) {
        if (!emit_operand(eval, op, args, i, &items[i]))
            return false;
        if (items[i].kind == OW_TERM_UNKNOWN)
            return true;
    }
    if (!ow_op_complete_attrs(op, attrs, &eval->error))
        return false;

    const OwTerm operands = ow_term_list(items, args.count);
    const size_t count = CLAMP(wanted, (size_t)MAX(op->min_outputs, 1), (size_t)op->max_outputs);
    OwTerm *results = ow_eval_new(eval, OwTerm, count + 1);
    if (!fold_now(eval, op, operands, attrs, results, count)) {
        if (!eval->graph)
            return true;
        if (!add_node(eval, op, operands, attrs, results, count))
            return false;
    }
    *result = wanted > 1 ? ow_term_list(results, MIN(wanted, count)) : results[0];
    return true;
}

/* For an attribute that no declaration describes. */
static OwAttrKind natural_kind(OwTerm term)
{
    if (term.kind == OW_TERM_TENSOR)
        return OW_ATTR_TENSOR;
    if (term.kind != OW_TERM_LIST)
        return term.kind == OW_TERM_STRING ? OW_ATTR_STRING
               : holds_float(term)         ? OW_ATTR_FLOAT
                                           : OW_ATTR_INT;
    if (term.count > 0 && term.items[0].kind == OW_TERM_STRING)
        return OW_ATTR_STRINGS;
    return holds_float(term) ? OW_ATTR_FLOATS : OW_ATTR_INTS;
}

static bool set_tensor_attr(OwEval *eval, const char *name, OwTerm term, OwAttrs *attrs,
                            bool *known)
{
    if (!ow_emit_tensor(eval, term, OW_DTYPE_UNKNOWN, &term))
        return false;
    *known = term.kind == OW_TERM_TENSOR && term.fact->constant;
    if (*known)
        ow_attrs_set_tensor(attrs, name, term.fact->constant);
    return true;
}

static bool set_plain_attr(OwEval *eval, OwAttr attr, OwTerm list, OwAttrs *attrs, bool *known)
{
    int64_t *ints = ow_eval_new(eval, int64_t, list.count);
    double *floats = ow_eval_new(eval, double, list.count);
    const char **strings = ow_eval_new(eval, const char *, list.count);
    const bool text = attr.kind == OW_ATTR_STRING || attr.kind == OW_ATTR_STRINGS;
    const bool whole = attr.kind == OW_ATTR_INT || attr.kind == OW_ATTR_INTS;
    for (size_t i = 0; i < list.count; i++) {
        const OwTerm item = ow_term_as_number(list.items[i]);
        strings[i] = item.kind == OW_TERM_STRING ? item.text : NULL;
        const bool fits = text    ? strings[i] != NULL
                          : whole ? ow_term_get_int(item, &ints[i])
                                  : ow_term_get_float(item, &floats[i]);
        if (!fits && (item.kind == OW_TERM_UNKNOWN || (item.kind == OW_TERM_INT && !text)))
            return true;
        if (!fits)
            return ow_term_refuse(eval, attr.name, ow_attr_kind_name(attr.kind), item);
    }
    attr.count = list.count;
    attr.ints = ints;
    attr.floats = floats;
    attr.strings = strings;
    ow_attrs_set(attrs, &attr);
    *known = true;
    return true;
}

bool ow_emit_attr(OwEval *eval, const OwOp *op, const char *name, OwTerm term, OwAttrs *attrs,
                  bool *known)
{
    const OwAttrSpec *spec = ow_op_find_attr(op, name);
    *known = term.kind == OW_TERM_ABSENT || (spec && spec->presence == OW_ATTR_IGNORED);
    if (*known)
        ow_attrs_remove(attrs, name);
    if (*known || term.kind == OW_TERM_UNKNOWN)
        return true;
    const OwAttr attr = {.name = name, .kind = spec ? spec->attr.kind : natural_kind(term)};
    if (attr.kind == OW_ATTR_TENSOR)
        return set_tensor_attr(eval, name, term, attrs, known);
    if (attr.kind == OW_ATTR_INT || attr.kind == OW_ATTR_FLOAT || attr.kind == OW_ATTR_STRING)
        return set_plain_attr(eval, attr, ow_term_list(&term, 1), attrs, known);
    term = ow_term_as_list(eval, term);
    if (term.kind != OW_TERM_LIST)
        return term.kind == OW_TERM_UNKNOWN || ow_term_refuse(eval, name, "a list", term);
    return set_plain_attr(eval, attr, term, attrs, known);
}
