#include "api/backends/patterns.h"

#include "backends/host.h"

typedef struct Pattern {
    const char *name, *match;
} Pattern;

/* clang-format off */

/* Operands that chance would seldom fit together. These add to an operator's free pattern. */
static const Pattern operators[] = {
    {"BatchNormalization", "BatchNormalization(x: [_, c, _...], s: [c], b: [c], m: [c], v: [c], **rest)"},
    {"Col2Im", "Col2Im(x: [_, 8, 6], [3, 4], [2, 2])"},
    {"Conv", "Conv(x: [_, c, _, _], w: [m, c, 3, 3], b?: [m], pads=[1, 1, 1, 1], strides=s?)"},
    {"Conv", "Conv(x: [_, c, _, _], w: [m, c, 1, 1], b?: [m], strides=s?)"},
    {"Conv", "Conv(x: [_, c, _, _], w: [c, 1, 3, 3], b?: [c], group=c, **rest)"},
    {"ConvInteger", "ConvInteger(x: <u8>[_, c, _, _], w: <i8>[_, c, 2, 1], xz?: <u8>[], wz?: <i8>[], **rest)"},
    {"ConvTranspose", "ConvTranspose(x: [_, c, _, _], w: [c, m, 2, 3], b?: [m], **rest)"},
    {"Einsum", "Einsum(x: [b, _, k], y: [b, k, _], equation='bij,bjk->bik')"},
    {"Einsum", "Einsum(x: [n, n], y: [_, n], equation='ii,ji')"},
    {"Einsum", "Einsum(x, equation='...ij->...j')"},
    {"GRU", "(y, h) = GRU(x: [_, n, k], w: [1, 9, k], r: [1, 9, 3], b?: [1, 18], _, s?: [1, n, 3], linear_before_reset=l)"},
    {"GridSample", "GridSample(x: [n, _, _, _], grid: [n, _, _, 2], **rest)"},
    {"LSTM", "(y, h, c) = LSTM(x: [_, n, k], w: [1, 12, k], r: [1, 12, 3], b?: [1, 24], _, s?: [1, n, 3])"},
    {"LSTM", "(y, h, c) = LSTM(x: [_, _, k], w: [2, 8, k], r: [2, 8, 2], direction='bidirectional')"},
    {"LayerNormalization", "LayerNormalization(x: [_..., n], s: [n], b?: [n], epsilon=e)"},
    {"MatMulInteger", "MatMulInteger(x: <u8>[_, k], w: <i8>[k, _], xz?: <u8>[], wz?: <i8>[])"},
    {"MaxUnpool", "MaxUnpool(x: [1, 1, 2, 2], [[[[0, 3], [9, 14]]]], kernel_shape=[2, 2], strides=[2, 2])"},
    {"NonMaxSuppression", "NonMaxSuppression(b: [n, m, 4], s: [n, _, m], [3], iou?: scalar, **rest)"},
    {"OneHot", "OneHot(i: <i64>, 5, values: [2], **rest)"},
    {"RNN", "(y, h) = RNN(x: [_, n, k], w: [1, m, k], r: [1, m, m], _, _, s?: [1, n, m])"},
    {"Resize", "Resize(x: [2, 3, _, _], _, _, [2, 3, 5, 7], **rest)"},
    {"Resize", "Resize(x: [_, _, _, _], _, [1.0, 1.0, 2.0, 2.0], **rest)"},
    {"RoiAlign", "RoiAlign(x: [2, _, _, _], boxes: [3, 4], [1, 0, 1], output_height=2, output_width=3)"},
    {"ScatterND", "ScatterND(x: [4, n], [[3], [0], [-2]], updates: [3, n], **rest)"},
    {"sparse.Conv", "sparse.Conv(x: dense[_, 2, _, _], w: sparse[m, 18], b?: dense[m], kernel_shape=[3, 3], **rest)"},
    {"sparse.Conv", "sparse.Conv(x: dense[_, c, _, _], w: sparse[m, c], b?: dense[m], kernel_shape=[1, 1])"},
    {"sparse.FromCoo", "sparse.FromCoo(v: dense[n], [4, 5], i: dense<i64>[n], j: dense<i64>[n], **rest)"},
    {"sparse.FromCsr", "sparse.FromCsr(v: dense[6], [4, 5], [0, 2, 2, 5, 6], j: dense<i64>[6], **rest)"},
    {"sparse.MatMul", "sparse.MatMul(s: sparse[_, k], x: dense[k, _])"},
    {"sparse.MatMul", "sparse.MatMul(x: dense[_..., k], s: sparse[k, _])"},
    {"sparse.Pool", "sparse.Pool(s: sparse[_, k], x: dense[k, _], **rest)"},
    {"sparse.SDDMM", "sparse.SDDMM(s: sparse[m, n] fill c, u: dense[m, k], v: dense[k, n])"},
    {"sparse.SpGEMM", "sparse.SpGEMM(s: sparse[_, k], t: sparse[k, _])"},
};

#define LINEAR "(MatMul(x: dense[b, t, k], w: const[k, n]) + bias: const[n])"
#define PRUNED "(sparse.MatMul(x: dense[b, t, k], w: sparse[k, n]) + bias: const[n])"
#define CONV "Conv(x: dense[b, c, h, v], w: const[m, c, 3, 3], bias?: const[m], pads=[1, 1, 1, 1])"
#define SCORES "MatMul(q: dense[b, h, t, 8], k: dense[b, h, 8, t])"
#define ROUNDED "DequantizeLinear(QuantizeLinear(x: dense<f32>[b, t, k], 0.5, z: const<i8>[]), 0.5, z)"

static const Pattern layers[] = {
    {"linear-layer", "Relu(" LINEAR ")"},
    {"linear-layer", "Gelu(" PRUNED ", **rest)"},
    {"linear-layer", "(y = " LINEAR ") * Sigmoid(y)"},
    {"linear-layer", "Tanh(" LINEAR " * gate: dense[b, t, n]) + residual: dense[b, t, n]"},
    {"linear-layer", "(p, q) = Split(MatMul(x: dense[_, _, k], w: const[k, 10]), axis=-1, num_outputs=2)"},
    {"feed-forward", "MatMul(Relu(" LINEAR "), w2: const[n, k]) + x"},
    {"normalised-layer", "LayerNormalization(" LINEAR ", s: const[n], shift?: const[n], epsilon=0.25)"},
    {"normalised-layer", "LayerNormalization(Relu(" LINEAR ") * g: const[n], s: const[n], epsilon=0.25)"},
    {"graph-layer", "Relu(sparse.MatMul(s: sparse[_, k], x: dense[k, n]) + bias: const[n])"},
    {"embedding-bags", "sparse.MatMul(sparse.FromCsr(v: dense[6], [4, 5], [0, 2, 2, 5, 6], j: dense<i64>[6], wrap=1), x: dense[5, _])"},
    {"embedding-bags", "sparse.MatMul(sparse.FromCoo(v: dense[n], [4, 5], i: dense<i64>[n], j: dense<i64>[n], wrap=1), x: dense[5, _])"},
    {"attention", "MatMul(Softmax(" SCORES " * 0.25), v: dense[b, h, t, 5])"},
    {"attention", "MatMul(Softmax(" SCORES " + mask: dense[b, 1, 1, t]), v: dense[b, h, t, 8])"},
    {"convolution-layer", "Relu(" CONV " + residual: dense[b, m, h, v])"},
    {"convolution-layer", "Clip(" CONV " * s: const[m, 1, 1], 0, 6)"},
    {"convolution-layer", "(y = " CONV ") * Sigmoid(y)"},
    {"quantised-layer", "MatMul(" ROUNDED ", DequantizeLinear(w: const<i8>[k, n], 0.25))"},
};
/* clang-format on */

enum { MAX_RESULTS = 4 };

static void append_rule(GString *xml, const char *name, const char *match)
{
    g_autofree char *text = g_markup_escape_text(match, -1);
    g_string_append_printf(xml, "<rule name='at-%zu' doc='%s'><match>%s</match><emit>0", xml->len,
                           name, text);
    /* A rule has to emit something for each result that it names, as in "(a, b) = ". */
    for (const char *c = match; *match == '(' && g_ascii_islower(match[1]) && *c != '='; c++)
        g_string_append(xml, *c == ',' ? ", 0" : "");
    g_string_append(xml, "</emit></rule>\n");
}

/* Leaves every operand and attribute to chance. */
static void append_free_rule(GString *xml, const OwOp *op, int n_results)
{
    g_autoptr(GString) match = g_string_new(NULL);
    for (int i = 0; n_results > 1 && i < n_results; i++)
        g_string_append_printf(match, "%sy%d%s", i ? "" : "(", i,
                               i + 1 < n_results ? ", " : ") = ");
    g_string_append_printf(match, "%s(", op->name);
    for (const char *letter = op->inputs; *letter; letter++) {
        const char *mark = *letter == '*' ? "..." : g_ascii_islower(*letter) ? "?" : "";
        g_string_append_printf(match, "x%d%s, ", (int)(letter - op->inputs), mark);
    }
    g_string_append(match, "**rest)");
    append_rule(xml, op->name, match->str);
}

static bool needs_kernel(const OwOp *op)
{
    return op->infer && op->id != OW_OP_CONSTANT && op->id != OW_OP_RETURN &&
           !(op->traits & OW_TRAIT_CONTROL) && !ow_op_only_shares(op);
}

OwRuleSet *ow_patterns_new(OwError **error)
{
    g_autoptr(GString) xml = g_string_new("<rules phase='target'>\n");
    for (const OwOp *op = ow_op_table; op < ow_op_table + OW_N_OPS; op++) {
        if (!needs_kernel(op))
            continue;
        for (int n = op->min_outputs; n <= MIN(op->max_outputs, MAX_RESULTS); n++)
            append_free_rule(xml, op, n);
        for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
            if (g_str_equal(operators[i].name, op->name))
                append_rule(xml, op->name, operators[i].match);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(layers); i++)
        append_rule(xml, layers[i].name, layers[i].match);
    g_string_append(xml, "</rules>\n");

    g_autoptr(OwRuleSet) rules = ow_rule_set_new();
    return ow_rule_set_read(rules, "patterns.xml", xml->str, xml->len, true, error)
               ? g_steal_pointer(&rules)
               : NULL;
}
