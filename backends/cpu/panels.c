/* The sizes of the panel layout, and what the operators on it share. */
#include "backends/cpu/panels.h"

#include "ir/attrs.h"

size_t ow_panel_width(OwIsa isa, size_t tokens)
{
    const size_t lanes = ow_isa_lanes(isa);
    if (tokens <= 2)
        return 1;
    return tokens <= lanes ? lanes : tokens <= 2 * lanes ? 2 * lanes : 4 * lanes;
}

OwPanels ow_panels_of(const OwView *view, OwIsa isa)
{
    size_t tokens = 1;
    for (int i = 0; i + 1 < view->type.rank; i++)
        tokens *= (size_t)view->type.dims[i];
    const size_t width = ow_panel_width(isa, tokens);
    return (OwPanels){view->data, tokens, ow_type_features(&view->type), width,
                      ow_parts(tokens, width)};
}

bool ow_panels_plan(const OwCpuNode *self, const OwCall *call, const char *kernel, OwPlan *plan)
{
    const OwPanels panels = ow_panels_of(&call->outputs[0], self->isa);
    size_t floats;
    plan->kernel = kernel;
    if (ow_type_count(&call->outputs[0].type) < 0 ||
        !g_size_checked_mul(&floats, panels.count * panels.width, panels.features) ||
        !g_size_checked_mul(plan->output_bytes, floats, sizeof(float)))
        return ow_cpu_fail(call->fault, OW_ERROR_LIMIT, "the result has too many elements");
    return true;
}

bool ow_type_is_panels(const OwType *type, OwDim features)
{
    return type && type->layout == OW_LAYOUT_PANELS && type->dtype == OW_F32 && type->rank > 0 &&
           ow_type_features(type) > 0 && ow_dims_agree(ow_type_features(type), features);
}

bool ow_type_is_optional_vector(const OwType *type, OwDim size)
{
    const OwType vector = ow_type_dense(OW_F32, 1, &size);
    return !type || ow_types_equal(type, &vector);
}

OwNorm ow_norm_of(const OwCall *call, size_t first)
{
    return (OwNorm){ow_cpu_input_data(call, first), ow_cpu_input_data(call, first + 1),
                    (float)ow_attrs_get_float(&call->node->attrs, "epsilon"),
                    !ow_attrs_get_int(&call->node->attrs, "rms")};
}
