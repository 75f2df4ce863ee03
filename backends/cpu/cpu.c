/* The cpu backend's descriptor, which hands each node to a kernel of the registry. */
#include "backends/cpu/cpu.h"

#include "backends/cpu/registry.h"

typedef struct State {
    const OwCpuKernel *kernel;
    OwCpuNode node;
} State;

static const OwCpuKernel *const families[] = {
#define OW_CPU_FAMILY(table) table,
#define OW_CPU_OP(...)
#include "backends/cpu/registry.def"
#undef OW_CPU_FAMILY
#undef OW_CPU_OP
    NULL,
};

static const OwOperator ops[] = {
#define OW_CPU_FAMILY(table)
#define OW_CPU_OP(...) {__VA_ARGS__},
#include "backends/cpu/registry.def"
#undef OW_CPU_FAMILY
#undef OW_CPU_OP
    {NULL, 0, NULL},
};

void ow_cpu_set_fault(OwFault *fault, OwErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fault->code = code;
    g_vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
}

void ow_cpu_run_items(OwCall *call, size_t items, size_t work, OwTask task, void *context)
{
    enum { LEAST_SHARED_WORK = 1 << 15 };
    if (items > 1 && work >= LEAST_SHARED_WORK)
        call->parallel_for(call, items, task, context);
    else
        for (size_t i = 0; i < items; i++)
            task(context, i, 0);
}

static const OwCpuKernel *find_kernel(const OwNodeInfo *node)
{
    for (const OwCpuKernel *const *family = families; *family; family++)
        for (const OwCpuKernel *kernel = *family; kernel->op; kernel++)
            if (g_str_equal(kernel->op, node->op) && (!kernel->supports || kernel->supports(node)))
                return kernel;
    return NULL;
}

static bool supports(const OwNodeInfo *node)
{
    return find_kernel(node) != NULL;
}

static void release(void *data)
{
    State *state = data;
    if (state && state->node.state && state->kernel->release)
        state->kernel->release(state->node.state);
    g_free(state);
}

static bool prepare(const OwNodeInfo *node, void **result, OwFault *fault)
{
    g_autoptr(GError) error = NULL;
    OwIsa isa;
    if (!ow_isa_choose(&isa, &error))
        return ow_cpu_fail(fault, (OwErrorCode)error->code, "%s", error->message);

    const OwCpuKernel *kernel = find_kernel(node);
    g_assert(kernel);
    State *state = g_new(State, 1);
    *state = (State){kernel, {isa, kernel->data, NULL}};
    if (kernel->prepare && !kernel->prepare(&state->node, node, fault)) {
        release(state);
        return false;
    }
    *result = state;
    return true;
}

static bool plan(void *data, const OwCall *call, OwPlan *result)
{
    const State *state = data;
    return !state->kernel->plan || state->kernel->plan(&state->node, call, result);
}

static bool run(const void *data, OwCall *call)
{
    const State *state = data;
    return state->kernel->run(&state->node, call);
}

extern const OwRuleText ow_shipped_cpu_rules[]; /* See rules/shipped.h. */

const OwBackend ow_cpu_backend = {
    .abi = OW_BACKEND_ABI,
    .name = "cpu",
    .ops = ops,
    .rules = ow_shipped_cpu_rules,
    .supports = supports,
    .prepare = prepare,
    .release = release,
    .plan = plan,
    .run = run,
};
