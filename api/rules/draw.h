/* Random sizes, numbers and tensors for `rules check`, which favour the corners. */
#ifndef OW_API_RULES_DRAW_H
#define OW_API_RULES_DRAW_H

#include "ir/tensor.h"

G_BEGIN_DECLS

/* A stream of choices, and the leanings that one case keeps throughout. */
typedef struct OwDice {
    uint64_t state;
    int64_t max_size;
    OwDtype dtype;
    bool empties;   /* Sizes may be 0. */
    bool positive;  /* No number is negative, which suits Log and Sqrt. */
    bool nonfinite; /* Inputs may hold NaN and infinities. */
    bool symbolic;  /* The inputs' sizes are names. */
} OwDice;

OwDice ow_dice_new(uint64_t seed, int64_t max_size);

/* From `low` to `high`, both included; `low` if there is none. */
int64_t ow_draw_between(OwDice *dice, int64_t low, int64_t high);
/* True once in `n` times. */
bool ow_draw_one_in(OwDice *dice, int n);
int64_t ow_draw_size(OwDice *dice);
OwDtype ow_draw_dtype(OwDice *dice);
/* A multiple of 1/4, so that short sums and products are exact. */
double ow_draw_number(OwDice *dice, OwDtype dtype);
double ow_draw_fill(OwDice *dice, OwDtype dtype);

/* These give a list of integers, as the rank and the sizes of a type. `peer` is the type of another
 * operand, or NULL. */

/* A shape that may suit a second operand: the same, one that broadcasts, a matrix to multiply by.
 */
OwType ow_draw_shape(OwDice *dice, const OwType *peer);
/* What may suit an integer operand: axes, a new shape, bounds. `earlier` is any other value's. */
OwType ow_draw_integers(OwDice *dice, const OwType *peer, const OwType *earlier);
OwType ow_draw_axes(OwDice *dice, int rank);
OwType ow_draw_permutation(OwDice *dice, int rank);

typedef enum OwContents {
    OW_CONTENTS_INPUT,
    OW_CONTENTS_CONSTANT, /* Always finite. */
    OW_CONTENTS_PRUNED,   /* Mostly zeros, too. */
} OwContents;

/* A tensor of a static type; NULL if there is no such, or it would be large. A sparse one may have
 * empty rows, no entries at all, and stored zeros. */
OwTensor *ow_draw_tensor(OwDice *dice, const OwType *type, OwContents contents);
/* A dense tensor of indices into an axis of that size. */
OwTensor *ow_draw_indices(OwDice *dice, const OwType *type, int64_t size);

G_END_DECLS

#endif
