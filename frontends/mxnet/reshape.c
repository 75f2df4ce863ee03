/* Reshape's special codes. They consume the input's sizes in turn, which a rule cannot say. */
#include "frontends/mxnet/reader.h"

#include "rewrite/native.h"

enum { KEEP = 0, INFER = -1, KEEP_REST = -2, MERGE = -3, SPLIT = -4 };

/* Both lists are read from the right if the node says `reverse`. */
typedef struct Walk {
    OwSymbols *symbols;
    const OwType *from;
    const int64_t *codes;
    size_t n_codes, code;
    int axis;
    bool reverse, faulty;
    GArray *sizes;    /* Of OwDim. */
    GArray *divisors; /* Of int64_t: what each size is to be divided by when the model runs. */
} Walk;

static int64_t next_code(Walk *walk)
{
    walk->faulty |= walk->code == walk->n_codes;
    if (walk->faulty)
        return 1;
    walk->code++;
    return walk->codes[walk->reverse ? walk->n_codes - walk->code : walk->code - 1];
}

static OwDim next_size(Walk *walk)
{
    walk->faulty |= walk->axis >= walk->from->rank;
    if (walk->faulty)
        return 1;
    walk->axis++;
    return walk->from->dims[walk->reverse ? walk->from->rank - walk->axis : walk->axis - 1];
}

static void add_size(Walk *walk, OwDim size, int64_t divisor)
{
    const OwDim quotient = ow_dim_div(walk->symbols, size, divisor);
    if (quotient != OW_DIM_UNKNOWN) {
        size = quotient;
        divisor = 1;
    }
    g_array_insert_val(walk->sizes, walk->reverse ? 0 : walk->sizes->len, size);
    g_array_insert_val(walk->divisors, walk->reverse ? 0 : walk->divisors->len, divisor);
}

static void split(Walk *walk)
{
    const OwDim size = next_size(walk);
    const int64_t first = next_code(walk), second = next_code(walk);
    walk->faulty |= MAX(first, second) < 1 || MIN(first, second) < INFER;
    if (walk->faulty)
        return;
    add_size(walk, first == INFER ? size : first, first == INFER ? second : 1);
    add_size(walk, second == INFER ? size : second, second == INFER ? first : 1);
}

static void step(Walk *walk)
{
    const int64_t code = next_code(walk);
    if (code == KEEP) {
        add_size(walk, next_size(walk), 1);
    } else if (code == KEEP_REST) {
        while (walk->axis < walk->from->rank)
            add_size(walk, next_size(walk), 1);
    } else if (code == MERGE) {
        const OwDim first = next_size(walk);
        add_size(walk, ow_dim_mul(walk->symbols, first, next_size(walk)), 1);
    } else if (code == SPLIT) {
        split(walk);
    } else {
        walk->faulty |= code < SPLIT;
        walk->axis++;
        add_size(walk, code, 1);
    }
}

static OwOutcome lower_reshape(OwRewrite *rewrite, void *data G_GNUC_UNUSED, OwError **error)
{
    const OwNode *node = ow_rewrite_get_node(rewrite);
    if (node->n_in != 1 || node->in[0]->fact.type.rank < 0)
        return OW_DECLINED;
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(OwDim)),
                      divisors = g_array_new(FALSE, FALSE, sizeof(int64_t));
    Walk walk = {node->graph->model->symbols, &node->in[0]->fact.type,
                 .reverse = ow_attrs_get_int(&node->attrs, "reverse"), .sizes = sizes,
                 .divisors = divisors};
    walk.codes = ow_attrs_get_ints(&node->attrs, "shape", &walk.n_codes);
    const OwAttr *lone = ow_attrs_find(&node->attrs, "shape");
    if (lone && lone->kind == OW_ATTR_INT) {
        walk.codes = lone->ints;
        walk.n_codes = 1;
    }
    if (walk.n_codes == 0)
        return OW_DECLINED;
    while (walk.code < walk.n_codes && !walk.faulty)
        step(&walk);
    if (walk.faulty) {
        g_set_error(error, OW_ERROR, OW_ERROR_MODEL, "its codes do not fit an input of rank %d",
                    walk.from->rank);
        return OW_FAILED;
    }
    ow_rewrite_bind_value(rewrite, "x", node->in[0]);
    ow_rewrite_bind_ints(rewrite, "sizes", (const OwDim *)sizes->data, sizes->len);
    ow_rewrite_bind_ints(rewrite, "divisors", (const OwDim *)divisors->data, divisors->len);
    return ow_rewrite_finish(rewrite,
                             "Reshape(x, sizes if max(divisors) == 1 else Div(sizes, divisors), "
                             "allowzero=not any([proved(n == -1) for n in sizes]))",
                             error);
}

void ow_mx_add_reshape_rules(OwRuleSet *rules)
{
    static const char *const spellings[] = {"mx.Reshape", "mx.reshape"};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        ow_rule_set_add_native(rules, OW_PHASE_IMPORT, "mx-reshape", spellings[i], 0, lower_reshape,
                               NULL,
                               "Works out the sizes that the codes 0 and -1 to -4 stand for.");
}
