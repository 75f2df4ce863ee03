/* RNN, GRU and LSTM. */
#include "backends/reference/multiply.h"

#include <math.h>

enum { IN_X, IN_W, IN_R, IN_BIAS, IN_LENGTHS, IN_HIDDEN, IN_CELL, IN_PEEPHOLES };

/* One direction of a layer. */
typedef struct Layer {
    OwCall *call;
    OwTiles *tiles;
    OwOpId id;
    int64_t steps, batch, directions, hidden, width; /* The width is gates * hidden. */
    bool batch_first;
    double clip;

    int64_t direction;
    const OwGateFunction *functions;
    OwView inputs;      /* [steps * batch, width], in the order of x: x W^T and its bias. */
    OwView recurrences; /* [batch, width]: h R^T and its bias. */
    OwView h, c;        /* [batch, hidden]. A GRU keeps its reset state in `c`. */
} Layer;

static double activate(const Layer *layer, int role, double x)
{
    const OwGateFunction *f = &layer->functions[role];
    /* As in ONNX Runtime, the gates are clipped but the cell state is not. */
    if (role < 2)
        x = CLAMP(x, -layer->clip, layer->clip);
    return f->outer_scale * ow_apply_unary(f->id, f->inner_scale * x, f->alpha, f->beta) +
           f->offset;
}

/* Multiplies `rows` of `x` by `count` rows of a weight, from `first` on, and adds their bias. */
static bool project(const Layer *layer, const OwView *x, int64_t rows, int weight, int64_t first,
                    int64_t count, const OwView *y)
{
    const OwView *w = layer->call->inputs[weight], *bias = ow_kernel_input(layer->call, IN_BIAS);
    const int64_t k = w->type.dims[2], half = 2 * layer->direction + (weight == IN_R);
    const OwProduct product = {
        .m = rows,
        .k = k,
        .n = count,
        .a = ow_matrix(x, 0, k, 1),
        .b = ow_matrix(w, (layer->direction * layer->width + first) * k, 1, k),
        .y = ow_matrix(y, first, layer->width, 1),
        .addend = ow_matrix(bias, half * layer->width + first, 0, 1),
        .alpha = 1,
        .beta = 1};
    return ow_multiply(layer->call, layer->tiles, &product);
}

static int64_t length_of(const Layer *layer, int64_t b)
{
    const OwView *lengths = ow_kernel_input(layer->call, IN_LENGTHS);
    return lengths ? ow_int_at(lengths, b) : layer->steps;
}

/* The time that sequence `b` is at after `step` steps; -1 if it has ended. */
static int64_t time_of(const Layer *layer, int64_t b, int64_t step)
{
    const int64_t length = length_of(layer, b);
    const bool backwards =
        layer->direction == 1 || ow_kernel_says(layer->call, "direction", "reverse");
    return step >= length ? -1 : backwards ? length - 1 - step : step;
}

/* The rows of one sequence at one time. */
typedef struct Cell {
    const double *input, *recurrence;
    double *h, *c;
} Cell;

static Cell cell_of(const Layer *layer, int64_t b, int64_t time)
{
    const int64_t row = layer->batch_first ? b * layer->steps + time : time * layer->batch + b;
    return (Cell){(double *)layer->inputs.data + row * layer->width,
                  (double *)layer->recurrences.data + b * layer->width,
                  (double *)layer->h.data + b * layer->hidden,
                  (double *)layer->c.data + b * layer->hidden};
}

static double gate_of(const Layer *layer, const Cell *cell, int gate, int64_t j)
{
    return cell->input[gate * layer->hidden + j] + cell->recurrence[gate * layer->hidden + j];
}

static void update_lstm(const Layer *layer, const Cell *cell)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    const OwView *peepholes = ow_kernel_input(layer->call, IN_PEEPHOLES);
    const bool coupled = ow_kernel_int(layer->call, "input_forget");
    for (int64_t j = 0; j < layer->hidden; j++) {
        double peep[3] = {0};
        if (peepholes)
            ow_lane_read_floats(
                ow_lane(peepholes, layer->direction * 3 * layer->hidden + j, layer->hidden), 3,
                peep);
        const double old = cell->c[j];
        const double input = activate(layer, 0, gate_of(layer, cell, INPUT, j) + peep[INPUT] * old);
        const double forget =
            coupled ? 1 - input
                    : activate(layer, 0, gate_of(layer, cell, FORGET, j) + peep[FORGET] * old);
        const double c =
            forget * old + input * activate(layer, 1, gate_of(layer, cell, CANDIDATE, j));
        cell->c[j] = c;
        cell->h[j] = activate(layer, 0, gate_of(layer, cell, OUTPUT, j) + peep[OUTPUT] * c) *
                     activate(layer, 2, c);
    }
}

enum { GRU_UPDATE, GRU_RESET, GRU_CANDIDATE };

static void update_gru(const Layer *layer, const Cell *cell)
{
    const bool resets_late = ow_kernel_int(layer->call, "linear_before_reset");
    for (int64_t j = 0, last = GRU_CANDIDATE * layer->hidden; j < layer->hidden; j++, last++) {
        const double update = activate(layer, 0, gate_of(layer, cell, GRU_UPDATE, j));
        const double reset =
            resets_late ? activate(layer, 0, gate_of(layer, cell, GRU_RESET, j)) : 1;
        const double candidate =
            activate(layer, 1, cell->input[last] + reset * cell->recurrence[last]);
        cell->h[j] = (1 - update) * candidate + update * cell->h[j];
    }
}

static bool find_recurrences(const Layer *layer, int64_t step)
{
    const bool resets_early =
        layer->id == OW_OP_GRU && !ow_kernel_int(layer->call, "linear_before_reset");
    const int64_t plain = resets_early ? GRU_CANDIDATE * layer->hidden : layer->width;
    if (!project(layer, &layer->h, layer->batch, IN_R, 0, plain, &layer->recurrences))
        return false;
    if (!resets_early)
        return true;
    for (int64_t b = 0; b < layer->batch; b++) {
        const int64_t time = time_of(layer, b, step);
        const Cell cell = cell_of(layer, b, MAX(time, 0));
        for (int64_t j = 0; j < layer->hidden; j++)
            cell.c[j] = activate(layer, 0, gate_of(layer, &cell, GRU_RESET, j)) * cell.h[j];
    }
    return project(layer, &layer->c, layer->batch, IN_R, plain, layer->hidden, &layer->recurrences);
}

static void advance(const Layer *layer, int64_t b, int64_t time)
{
    const Cell cell = cell_of(layer, b, time);
    if (layer->id == OW_OP_LSTM)
        update_lstm(layer, &cell);
    else if (layer->id == OW_OP_GRU)
        update_gru(layer, &cell);
    else
        for (int64_t j = 0; j < layer->hidden; j++)
            cell.h[j] = activate(layer, 0, gate_of(layer, &cell, 0, j));
    const int64_t row = layer->batch_first
                            ? (b * layer->steps + time) * layer->directions + layer->direction
                            : (time * layer->directions + layer->direction) * layer->batch + b;
    ow_lane_write_floats(ow_lane(layer->call->outputs, row * layer->hidden, 1), layer->hidden,
                         cell.h);
}

/* Sequence `b` of an initial or final state. */
static OwLane state_of(const Layer *layer, const OwView *state, int64_t b)
{
    const int64_t row = layer->batch_first ? b * layer->directions + layer->direction
                                           : layer->direction * layer->batch + b;
    return ow_lane(state, row * layer->hidden, 1);
}

static void load_state(const Layer *layer, size_t input, const OwView *state)
{
    const OwView *initial = ow_kernel_input(layer->call, input);
    ow_lane_fill(ow_lane(state, 0, 1), NULL, state->count);
    for (int64_t b = 0; initial && b < layer->batch; b++)
        ow_lane_read_floats(state_of(layer, initial, b), layer->hidden,
                            (double *)state->data + b * layer->hidden);
}

/* That of an empty sequence stays 0. */
static void store_state(const Layer *layer, size_t output, const OwView *state)
{
    for (int64_t b = 0; output < layer->call->node->n_outputs && b < layer->batch; b++)
        if (length_of(layer, b) > 0)
            ow_lane_write_floats(state_of(layer, &layer->call->outputs[output], b), layer->hidden,
                                 (double *)state->data + b * layer->hidden);
}

static bool run_direction(const Layer *layer)
{
    load_state(layer, IN_HIDDEN, &layer->h);
    load_state(layer, IN_CELL, &layer->c);
    if (!project(layer, layer->call->inputs[IN_X], layer->steps * layer->batch, IN_W, 0,
                 layer->width, &layer->inputs))
        return false;
    for (int64_t step = 0; step < layer->steps; step++) {
        if (!find_recurrences(layer, step))
            return false;
        for (int64_t b = 0; b < layer->batch; b++)
            if (time_of(layer, b, step) >= 0)
                advance(layer, b, time_of(layer, b, step));
    }
    store_state(layer, 1, &layer->h);
    store_state(layer, 2, &layer->c);
    return true;
}

static bool new_matrix(OwCall *call, int64_t rows, int64_t columns, OwView *view)
{
    const OwType type = ow_type_dense(OW_F64, 2, (OwDim[]){rows, columns});
    return ow_kernel_new_view(call, &type, view);
}

bool ow_reference_recurrent(OwCall *call, OwOpId id)
{
    const OwType *x = &call->inputs[IN_X]->type, *r = &call->inputs[IN_R]->type;
    const bool batch_first = ow_kernel_int(call, "layout");
    const bool clips = ow_attrs_find(&call->node->attrs, "clip");
    Layer layer = {.call = call,
                   .tiles = ow_tiles_new(call),
                   .id = id,
                   .steps = x->dims[batch_first],
                   .batch = x->dims[!batch_first],
                   .directions = r->dims[0],
                   .width = r->dims[1],
                   .hidden = r->dims[2],
                   .batch_first = batch_first,
                   .clip = clips ? ow_kernel_float(call, "clip") : HUGE_VAL};
    if (!layer.tiles || !new_matrix(call, layer.steps * layer.batch, layer.width, &layer.inputs) ||
        !new_matrix(call, layer.batch, layer.width, &layer.recurrences) ||
        !new_matrix(call, layer.batch, layer.hidden, &layer.h) ||
        !new_matrix(call, layer.batch, layer.hidden, &layer.c))
        return false;
    for (int64_t b = 0; b < layer.batch; b++)
        if (!ow_kernel_check_length(call, length_of(&layer, b), layer.steps))
            return false;
    for (size_t k = 0; k < call->node->n_outputs; k++)
        ow_lane_fill(ow_lane(&call->outputs[k], 0, 1), NULL, call->outputs[k].count);

    OwGateFunction functions[2][3];
    ow_recurrent_activations(id, &call->node->attrs, functions, NULL);
    for (; layer.direction < layer.directions; layer.direction++) {
        layer.functions = functions[layer.direction];
        if (!run_direction(&layer))
            return false;
    }
    return true;
}
