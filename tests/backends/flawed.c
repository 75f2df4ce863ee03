/* A plugin that is wrong about Neg and fails on three other operators. A FLAW_ macro adds a fault
 * that keeps it from loading. */
#include <openwork/backend.h>

#include <string.h>

static bool is(const OwNodeInfo *node, const char *op)
{
    return strcmp(node->op, op) == 0;
}

static bool supports(const OwNodeInfo *node)
{
    return (is(node, "Neg") || is(node, "Sin") || is(node, "Cos") || is(node, "Tan")) &&
           node->inputs[0].type->dtype == OW_F32;
}

static bool prepare(const OwNodeInfo *node, void **state, OwFault *fault)
{
    (void)state;
    *fault = (OwFault){OW_ERROR_UNSUPPORTED, "no device"};
    return !is(node, "Sin");
}

static bool plan(void *state, const OwCall *call, OwPlan *result)
{
    (void)state, (void)result;
    *call->fault = (OwFault){OW_ERROR_RUN, "no kernel for that size"};
    return !is(call->node, "Cos");
}

void flawed_helper(void);

static bool run(const void *state, OwCall *call)
{
    (void)state;
#ifdef FLAW_MISSING_SYMBOL
    flawed_helper();
#endif
    *call->fault = (OwFault){0};
    memcpy(call->outputs[0].data, call->inputs[0]->data, call->inputs[0]->count * sizeof(float));
    return !is(call->node, "Tan");
}

#ifdef FLAW_NO_ENTRY
#define ow_backend_get backend_get
#endif

const OwBackend *ow_backend_get(uint32_t host_abi)
{
    static OwBackend backend = {
        .name = "flawed", .supports = supports, .prepare = prepare, .plan = plan, .run = run};
    backend.abi = host_abi;
#if defined(FLAW_OTHER_ABI)
    backend.abi = 999;
#elif defined(FLAW_NO_RUN)
    backend.run = NULL;
#elif defined(FLAW_REFUSES_HOST)
    return NULL;
#endif
    return &backend;
}
