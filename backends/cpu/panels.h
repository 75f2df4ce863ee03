/* The panel layout, in which activations stay from one product to the next.
 *
 * A value [..., features] is a list of tokens. It is stored as data[panel][feature][width], so that
 * a vector holds one feature of several tokens and a weight is a scalar. The width follows from
 * the count of tokens, and is 1, which is row-major, for very few. In the last panel, the lanes
 * that complete a vector hold numbers that mean nothing, and later vectors are never touched. */
#ifndef OW_BACKENDS_CPU_PANELS_H
#define OW_BACKENDS_CPU_PANELS_H

#include "backends/cpu/work.h"

G_BEGIN_DECLS

typedef struct OwPanels {
    float *data;
    size_t tokens, features, width, count;
} OwPanels;

/* One of them. */
typedef struct OwPanel {
    float *data;
    size_t tokens, features, width;
} OwPanel;

size_t ow_panel_width(OwIsa isa, size_t tokens);
/* The panels of a view with a static type, or those that it would have in this layout. */
OwPanels ow_panels_of(const OwView *view, OwIsa isa);
/* Sets the size of the call's one result, which is in panels, and the kernel's name. */
bool ow_panels_plan(const OwCpuNode *self, const OwCall *call, const char *kernel, OwPlan *plan);

static inline OwPanel ow_panels_get(const OwPanels *panels, size_t index)
{
    return (OwPanel){panels->data + index * panels->features * panels->width,
                     MIN(panels->width, panels->tokens - index * panels->width), panels->features,
                     panels->width};
}

/* Whether `type` is f32 in panels, with `features` or, for OW_DIM_UNKNOWN, any number of them. */
bool ow_type_is_panels(const OwType *type, OwDim features);
/* Whether `type` is NULL, or a row-major f32 vector of that size. */
bool ow_type_is_optional_vector(const OwType *type, OwDim size);

static inline OwDim ow_type_features(const OwType *type)
{
    return type->dims[type->rank - 1];
}

/* LayerNormalization over the features, or without `centres` its root-mean-square form. */
typedef struct OwNorm {
    const float *scale, *shift; /* The second may be NULL. */
    float epsilon;
    bool centres;
} OwNorm;

/* From the inputs `first` and the next, and the attributes `epsilon` and `rms`. */
OwNorm ow_norm_of(const OwCall *call, size_t first);

/* Here `to` is laid out as the panel that is read, and may be it. */
typedef struct OwPanelKernels {
    /* From and to `tokens` rows of `features` floats. */
    void (*pack)(const float *rows, const OwPanel *panel);
    void (*unpack)(const OwPanel *panel, float *rows);
    /* `b` is laid out as `a`, or with `by_feature` one float for each feature. */
    void (*combine)(bool multiply, const OwPanel *a, const float *b, bool by_feature, float *to);
    void (*normalize)(const OwNorm *norm, const OwPanel *panel, float *to);
} OwPanelKernels;

OW_ISA_DECLARE(OwPanelKernels, ow_panel_kernels);

G_END_DECLS

#endif
