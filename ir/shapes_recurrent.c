/* The shapes and activations of RNN, GRU and LSTM. */
#include "ir/geometry.h"
#include "ir/shapes.h"

int ow_recurrent_gates(OwOpId id)
{
    return id == OW_OP_LSTM ? 4 : id == OW_OP_GRU ? 3 : 1;
}

static int count_directions(const OwAttrs *attrs)
{
    return ow_attrs_say(attrs, "direction", "bidirectional") ? 2 : 1;
}

typedef struct NamedActivation {
    const char *name;
    OwOpId id;
    int n_parameters;
    double alpha, beta;
} NamedActivation;

static const NamedActivation named_activations[] = {
    {"Relu", OW_OP_RELU, 0, 0, 0},
    {"Tanh", OW_OP_TANH, 0, 0, 0},
    {"Sigmoid", OW_OP_SIGMOID, 0, 0, 0},
    {"Softsign", OW_OP_SOFTSIGN, 0, 0, 0},
    {"Softplus", OW_OP_SOFTPLUS, 0, 0, 0},
    {"LeakyRelu", OW_OP_LEAKY_RELU, 1, 0.01, 0},
    {"ThresholdedRelu", OW_OP_THRESHOLDED_RELU, 1, 1, 0},
    {"Elu", OW_OP_ELU, 1, 1, 0},
    {"HardSigmoid", OW_OP_HARD_SIGMOID, 2, 0.2, 0.5},
    {"ScaledTanh", OW_OP_TANH, 2, 1, 1},
    {"Affine", OW_OP_IDENTITY, 2, 1, 0},
};

/* The functions that have parameters take them from the two lists in turn. */
static double take_parameter(const OwAttrs *attrs, const char *name, size_t *taken, double fallback)
{
    const OwAttr *list = ow_attrs_find(attrs, name);
    return list && *taken < list->count ? list->floats[(*taken)++] : fallback;
}

static bool find_activation(const OwAttrs *attrs, const char *name, size_t taken[2],
                            OwGateFunction *function, OwError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(named_activations); i++) {
        const NamedActivation *named = &named_activations[i];
        if (g_ascii_strcasecmp(name, named->name) != 0)
            continue;
        *function = (OwGateFunction){.id = named->id, .inner_scale = 1, .outer_scale = 1};
        if (named->n_parameters >= 1)
            function->alpha = take_parameter(attrs, "activation_alpha", &taken[0], named->alpha);
        if (named->n_parameters == 2)
            function->beta = take_parameter(attrs, "activation_beta", &taken[1], named->beta);
        if (named->n_parameters == 2 && named->id != OW_OP_HARD_SIGMOID) {
            function->outer_scale = function->alpha;
            *(named->id == OW_OP_TANH ? &function->inner_scale : &function->offset) =
                function->beta;
        }
        return true;
    }
    return ow_fail(error, OW_ERROR_UNSUPPORTED, "the activation \"%s\" is not supported", name);
}

bool ow_recurrent_activations(OwOpId id, const OwAttrs *attrs, OwGateFunction functions[2][3],
                              OwError **error)
{
    const int per_direction = MAX(ow_recurrent_gates(id) - 1, 1);
    const int count = per_direction * count_directions(attrs);
    const OwAttr *names = ow_attrs_find(attrs, "activations");
    if (names && names->count < (size_t)count)
        return ow_fail(error, OW_ERROR_MODEL, "'activations' needs %d names, but has %zu", count,
                       names->count);
    size_t taken[2] = {0};
    for (int i = 0; i < count; i++) {
        const int role = i % per_direction;
        const char *usual = role == 0 && id != OW_OP_RNN ? "Sigmoid" : "Tanh";
        if (!find_activation(attrs, names ? names->strings[i] : usual, taken,
                             &functions[i / per_direction][role], error))
            return false;
    }
    return true;
}

bool ow_infer_recurrent(const OwInfer *infer, OwError **error)
{
    enum { X, W, R, BIAS, LENGTHS, HIDDEN, CELL, PEEPHOLES };
    OwSymbols *symbols = infer->symbols;
    OwGateFunction functions[2][3];
    if (!ow_infer_choice(infer, "direction", "forward, reverse, bidirectional", error) ||
        !ow_recurrent_activations(infer->op->id, infer->attrs, functions, error))
        return false;
    OwType x = infer->in[X]->type, r = infer->in[R]->type;
    if (!ow_may_be_float(infer->in[X]) || !ow_type_impose_rank(&x, 3) ||
        !ow_type_impose_rank(&r, 3))
        return ow_infer_refuse(infer, "an input and weights that are floats of rank 3", error);

    const int batch_first = ow_attrs_get_int(infer->attrs, "layout") != 0;
    const OwDim steps = x.dims[batch_first], batch = x.dims[!batch_first];
    const OwDim directions = count_directions(infer->attrs);
    const OwDim hidden = ow_attrs_find(infer->attrs, "hidden_size")
                             ? ow_attrs_get_int(infer->attrs, "hidden_size")
                             : r.dims[2];
    if (hidden > INT32_MAX || (hidden < 1 && ow_attrs_find(infer->attrs, "hidden_size")))
        return ow_fail(error, OW_ERROR_MODEL, "the hidden size is out of range");
    const OwDim rows = ow_dim_mul(symbols, hidden, ow_recurrent_gates(infer->op->id));
    const OwDim state[] = {batch_first ? batch : directions, batch_first ? directions : batch,
                           hidden};
    if (!ow_may_have_dims(infer->in[W], 3, (OwDim[]){directions, rows, x.dims[2]}) ||
        !ow_may_have_dims(infer->in[R], 3, (OwDim[]){directions, rows, hidden}) ||
        !ow_may_have_dims(ow_infer_input(infer, BIAS), 2,
                          (OwDim[]){directions, ow_dim_mul(symbols, rows, 2)}) ||
        !ow_may_have_dims(ow_infer_input(infer, LENGTHS), 1, &batch) ||
        !ow_may_have_dims(ow_infer_input(infer, HIDDEN), 3, state) ||
        !ow_may_have_dims(ow_infer_input(infer, CELL), 3, state) ||
        !ow_may_have_dims(ow_infer_input(infer, PEEPHOLES), 2,
                          (OwDim[]){directions, ow_dim_mul(symbols, hidden, 3)}))
        return ow_infer_refuse(infer, "weights and states that fit its input and hidden size",
                               error);

    const OwDtype dtype = ow_infer_dtype(infer, 'T');
    infer->out->type = ow_type_dense(dtype, 4,
                                     batch_first ? (OwDim[]){batch, steps, directions, hidden}
                                                 : (OwDim[]){steps, directions, batch, hidden});
    for (size_t i = 1; i < infer->n_out; i++)
        infer->out[i].type = ow_type_dense(dtype, 3, state);
    return true;
}
