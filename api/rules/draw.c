#include "api/rules/draw.h"

#include "ir/sparse.h"

#include <math.h>

enum { MAX_DRAWN_RANK = 6, MAX_ELEMENTS = 1 << 16 };

#define PICK(dice, array) (array)[ow_draw_between(dice, 0, G_N_ELEMENTS(array) - 1)]

/* SplitMix64. A case needs a fresh stream, and seeding a GRand takes longer than most cases do. */
static uint64_t next(OwDice *dice)
{
    uint64_t z = dice->state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

OwDice ow_dice_new(uint64_t seed, int64_t max_size)
{
    OwDice dice = {.state = seed, .max_size = max_size};
    dice.state = next(&dice);
    dice.dtype = ow_draw_one_in(&dice, 4) ? ow_draw_dtype(&dice) : OW_F32;
    dice.empties = ow_draw_one_in(&dice, 8);
    dice.positive = ow_draw_one_in(&dice, 5);
    dice.nonfinite = ow_draw_one_in(&dice, 6);
    dice.symbolic = ow_draw_one_in(&dice, 3);
    return dice;
}

int64_t ow_draw_between(OwDice *dice, int64_t low, int64_t high)
{
    return high <= low ? low : low + (int64_t)(next(dice) % (uint64_t)(high - low + 1));
}

bool ow_draw_one_in(OwDice *dice, int n)
{
    return ow_draw_between(dice, 1, n) == 1;
}

int64_t ow_draw_size(OwDice *dice)
{
    if (dice->empties && ow_draw_one_in(dice, 3))
        return 0;
    return ow_draw_one_in(dice, 6) ? 1
                                   : ow_draw_between(dice, MIN(2, dice->max_size), dice->max_size);
}

OwDtype ow_draw_dtype(OwDice *dice)
{
    static const OwDtype dtypes[] = {OW_F32, OW_F64, OW_I32, OW_I64, OW_BOOL, OW_I8, OW_U8};
    return PICK(dice, dtypes);
}

double ow_draw_number(OwDice *dice, OwDtype dtype)
{
    const bool whole = !ow_dtype_is_float(dtype) || ow_draw_one_in(dice, 2);
    const int64_t reach = dtype == OW_BOOL ? 1 : whole ? 3 : 12;
    const int64_t least = !ow_dtype_is_signed(dtype) ? 0 : dice->positive ? 1 : -reach;
    return (double)ow_draw_between(dice, least, reach) / (whole ? 1 : 4);
}

double ow_draw_fill(OwDice *dice, OwDtype dtype)
{
    if (ow_dtype_is_float(dtype) && ow_draw_one_in(dice, 8))
        return ow_draw_one_in(dice, 3) ? HUGE_VAL : -HUGE_VAL;
    return ow_draw_one_in(dice, 3) ? 0 : ow_draw_number(dice, dtype);
}

/* Lists of integers. */

static void insert(OwType *list, int64_t at, int64_t number)
{
    if (list->rank >= MAX_DRAWN_RANK)
        return;
    for (int i = list->rank++; i > at; i--)
        list->dims[i] = list->dims[i - 1];
    list->dims[at] = number;
}

static int64_t take_out(OwType *list, int64_t at)
{
    const int64_t number = list->dims[at];
    list->rank--;
    for (int64_t i = at; i < list->rank; i++)
        list->dims[i] = list->dims[i + 1];
    return number;
}

static int64_t draw_axis(OwDice *dice, const OwType *list)
{
    return ow_draw_between(dice, 0, list->rank - 1);
}

static OwType draw_free_shape(OwDice *dice)
{
    static const int ranks[] = {0, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 4};
    OwType shape = {.rank = PICK(dice, ranks)};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = ow_draw_size(dice);
    return shape;
}

static OwType draw_narrower(OwDice *dice, OwType shape)
{
    while (shape.rank && ow_draw_one_in(dice, 3))
        take_out(&shape, 0);
    for (int i = 0; i < shape.rank; i++)
        if (ow_draw_one_in(dice, 3))
            shape.dims[i] = 1;
    return shape;
}

static OwType draw_wider(OwDice *dice, OwType shape)
{
    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] == 1)
            shape.dims[i] = ow_draw_size(dice);
    if (ow_draw_one_in(dice, 2))
        insert(&shape, 0, ow_draw_size(dice));
    return shape;
}

/* For a product with `shape` on the left, or on the right. */
static OwType draw_factor(OwDice *dice, OwType shape, bool on_right)
{
    const int64_t inner = shape.dims[on_right ? shape.rank - 1 : MAX(shape.rank - 2, 0)];
    shape.rank = ow_draw_one_in(dice, 2) ? 0 : MAX(shape.rank - 2, 0);
    if (ow_draw_one_in(dice, 8))
        insert(&shape, 0, ow_draw_size(dice));
    const int at = shape.rank;
    insert(&shape, at, inner);
    insert(&shape, MIN(at + on_right, shape.rank), ow_draw_size(dice));
    return shape;
}

OwType ow_draw_shape(OwDice *dice, const OwType *peer)
{
    if (!peer || peer->rank <= 0)
        return peer && ow_draw_one_in(dice, 4) ? (OwType){0} : draw_free_shape(dice);
    OwType shape = ow_type_dense(OW_DTYPE_UNKNOWN, peer->rank, peer->dims);
    switch (ow_draw_between(dice, 0, 13)) {
    case 0:
        return draw_free_shape(dice);
    case 1:
        return (OwType){0};
    case 2:
    case 3:
        return draw_narrower(dice, shape);
    case 4:
        return draw_wider(dice, shape);
    case 5:
    case 6:
        return draw_factor(dice, shape, true);
    case 7:
        return draw_factor(dice, shape, false);
    case 8:
        return (OwType){.rank = 1, .dims = {shape.dims[draw_axis(dice, &shape)]}};
    case 9: {
        const int64_t axis = draw_axis(dice, &shape);
        shape.dims[axis] = ow_draw_size(dice);
        return shape;
    }
    case 10:
        /* Filters for a convolution. */
        for (int i = 2; i < shape.rank; i++)
            shape.dims[i] = ow_draw_between(dice, 1, shape.dims[i]);
        shape.dims[0] = ow_draw_size(dice);
        return shape;
    default:
        return shape;
    }
}

OwType ow_draw_permutation(OwDice *dice, int rank)
{
    OwType list = {0};
    for (int i = 0; i < rank; i++)
        insert(&list, ow_draw_between(dice, 0, list.rank), i);
    return list;
}

OwType ow_draw_axes(OwDice *dice, int rank)
{
    OwType axes = ow_draw_permutation(dice, rank);
    axes.rank = ow_draw_one_in(dice, 2) ? MIN(1, rank) : (int)ow_draw_between(dice, 0, axes.rank);
    for (int i = 0; i < axes.rank; i++)
        axes.dims[i] -= ow_draw_one_in(dice, 3) ? rank : 0;
    return axes;
}

/* Another shape with as many elements, as Reshape takes it. */
static OwType draw_reshaped(OwDice *dice, OwType shape)
{
    while (shape.rank > 1 && ow_draw_one_in(dice, 2)) {
        const int64_t size = take_out(&shape, draw_axis(dice, &shape));
        shape.dims[draw_axis(dice, &shape)] *= size;
    }
    if (shape.rank && ow_draw_one_in(dice, 2)) {
        const int64_t axis = draw_axis(dice, &shape), factor = shape.dims[axis] % 2 ? 1 : 2;
        shape.dims[axis] /= factor;
        insert(&shape, axis + ow_draw_one_in(dice, 2), factor);
    }
    if (shape.rank && ow_draw_one_in(dice, 3)) {
        const int64_t axis = draw_axis(dice, &shape);
        shape.dims[axis] = ow_draw_one_in(dice, 3) ? 0 : -1;
    }
    return shape;
}

static OwType draw_run(OwDice *dice, int count, int64_t low, int64_t high)
{
    OwType list = {.rank = MIN(count, OW_MAX_RANK)};
    for (int i = 0; i < list.rank; i++)
        list.dims[i] = ow_draw_between(dice, low, high);
    return list;
}

OwType ow_draw_integers(OwDice *dice, const OwType *peer, const OwType *earlier)
{
    if (!peer)
        return draw_free_shape(dice);
    const OwType shape = ow_type_dense(OW_DTYPE_UNKNOWN, peer->rank, peer->dims);
    switch (ow_draw_between(dice, 0, 9)) {
    case 0:
    case 1:
        return ow_draw_axes(dice, shape.rank);
    case 2:
        return ow_draw_axes(dice, shape.rank + 1);
    case 3:
    case 4:
        return draw_reshaped(dice, shape);
    case 5:
        return draw_wider(dice, shape);
    case 6:
        return earlier ? ow_type_dense(OW_DTYPE_UNKNOWN, earlier->rank, earlier->dims) : shape;
    case 7: {
        const int count = shape.rank * (1 + ow_draw_one_in(dice, 3));
        const int64_t low = count == shape.rank;
        return draw_run(dice, count, low, low + ow_draw_one_in(dice, 2));
    }
    default:
        return draw_run(dice, ow_draw_one_in(dice, 3) ? shape.rank : 1, -dice->max_size,
                        dice->max_size + 1);
    }
}

/* Tensors. */

static double draw_element(OwDice *dice, OwDtype dtype, OwContents contents)
{
    static const double specials[] = {(double)NAN, HUGE_VAL, -HUGE_VAL};
    if (contents == OW_CONTENTS_PRUNED && !ow_draw_one_in(dice, 4))
        return 0;
    if (contents == OW_CONTENTS_INPUT && dice->nonfinite && ow_dtype_is_float(dtype) &&
        ow_draw_one_in(dice, 6))
        return PICK(dice, specials);
    return ow_draw_number(dice, dtype);
}

static OwTensor *new_dense(const OwType *type)
{
    const OwType dense = ow_type_dense(type->dtype, type->rank, type->dims);
    const int64_t count = ow_type_count(&dense);
    if (!ow_type_is_static(&dense) || !ow_dtype_size(dense.dtype) || count < 0 ||
        count > MAX_ELEMENTS)
        return NULL;
    return ow_tensor_new(&dense, 0, NULL, NULL);
}

/* A sparse tensor that has the first of `values` at random places. */
static OwTensor *draw_entries(OwDice *dice, const OwType *type, const OwView *values)
{
    static const int64_t quarters[] = {0, 1, 1, 2, 2, 2, 3, 4};
    const int64_t share = PICK(dice, quarters);
    g_autofree int64_t *places = g_new(int64_t, values->count + 1);
    int64_t count = 0;
    for (int64_t i = 0; i < values->count; i++)
        if (ow_draw_between(dice, 0, 3) < share)
            places[count++] = i;
    g_autofree int64_t *coords = g_new(int64_t, count * type->rank + 1);
    for (int64_t i = 0; i < count; i++)
        for (int axis = type->rank; axis-- > 0; places[i] /= type->dims[axis])
            coords[axis * count + i] = places[i] % type->dims[axis];
    return ow_sparse_new_from_coo(type, count, coords, values->data, OW_DUPLICATES_ERROR, NULL);
}

OwTensor *ow_draw_tensor(OwDice *dice, const OwType *type, OwContents contents)
{
    g_autoptr(OwTensor) dense = new_dense(type);
    if (!dense || (ow_type_is_sparse(type) && !ow_sparse_check_type(type, NULL)))
        return NULL;
    for (int64_t i = 0; i < dense->view.count; i++)
        ow_store_float(type->dtype, dense->view.data, i, draw_element(dice, type->dtype, contents));
    return ow_type_is_sparse(type) ? draw_entries(dice, type, &dense->view)
                                   : g_steal_pointer(&dense);
}

OwTensor *ow_draw_indices(OwDice *dice, const OwType *type, int64_t size)
{
    OwTensor *tensor = new_dense(type);
    const int64_t least = ow_dtype_is_signed(type->dtype) && ow_draw_one_in(dice, 4) ? -size : 0;
    for (int64_t i = 0; tensor && i < tensor->view.count; i++)
        ow_store_int(type->dtype, tensor->view.data, i, ow_draw_between(dice, least, size - 1));
    return tensor;
}
