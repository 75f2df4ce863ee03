/* A backend that negates floats, built once for each value of PLUGIN_ABI. */
#include <openwork/backend.h>

#include <string.h>

static bool supports(const OwNodeInfo *node)
{
    return strcmp(node->op, "Neg") == 0 && node->inputs[0].type->dtype == OW_F32;
}

static bool run(const void *state, OwCall *call)
{
    (void)state;
    for (int64_t i = 0; i < call->outputs[0].count; i++)
        ((float *)call->outputs[0].data)[i] = -((const float *)call->inputs[0]->data)[i];
    return true;
}

const OwBackend *ow_backend_get(uint32_t host_abi)
{
    (void)host_abi;
    static const OwBackend backend = {
        .abi = PLUGIN_ABI, .name = "negate", .supports = supports, .run = run};
    return &backend;
}
