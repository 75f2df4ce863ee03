/* A backend plugin that computes x * Sigmoid(x) in one pass. It has an operator of its own, a rule
 * that emits it, and a kernel. All other nodes are left to the built-in backends.
 *
 *   cc -shared -fPIC -o libopenwork-swish.so swish.c -lm
 *   openwork backends check ./libopenwork-swish.so
 *   openwork bench model.onnx --backend ./libopenwork-swish.so --profile
 */
#include <openwork/backend.h>

#include <math.h>
#include <string.h>

enum { CHUNK = 4096 }; /* The elements that a thread takes at a time. */

static const char rules[] = "<rules phase='target'>"
                            "  <rule name='fuse-swish'>"
                            "    <match>Mul(x: dense&lt;f32>, Sigmoid(x))</match>"
                            "    <emit>example.Swish(x)</emit>"
                            "  </rule>"
                            "</rules>";

/* A model may name the operator itself, so its operands are checked here, once for the kernel. */
static bool infer_swish(const OwNodeInfo *node, OwType *outputs, OwFault *fault)
{
    const OwType *x = node->n_inputs == 1 ? node->inputs[0].type : NULL;
    if (!x || x->format != OW_DENSE || x->dtype != OW_F32) {
        *fault = (OwFault){OW_ERROR_MODEL, "needs one dense f32 operand"};
        return false;
    }
    outputs[0] = *x;
    return true;
}

static bool supports(const OwNodeInfo *node)
{
    return strcmp(node->op, "example.Swish") == 0;
}

static void compute_chunk(void *context, size_t chunk, size_t thread)
{
    (void)thread;
    const OwCall *call = context;
    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0].data;
    const size_t count = (size_t)call->outputs[0].count;
    for (size_t i = chunk * CHUNK; i < count && i < (chunk + 1) * CHUNK; i++)
        y[i] = x[i] / (1 + expf(-x[i]));
}

/* The host has allocated the result, and lends its threads. */
static bool run(const void *state, OwCall *call)
{
    (void)state;
    const size_t chunks = ((size_t)call->outputs[0].count + CHUNK - 1) / CHUNK;
    call->parallel_for(call, chunks, compute_chunk, call);
    return true;
}

const OwBackend *ow_backend_get(uint32_t host_abi)
{
    static const OwOperator ops[] = {{"example.Swish", 1, infer_swish}, {NULL, 0, NULL}};
    static const OwRuleText files[] = {{"swish.xml", rules}, {NULL, NULL}};
    static const OwBackend backend = {
        .abi = OW_BACKEND_ABI,
        .name = "swish",
        .ops = ops,
        .rules = files,
        .supports = supports,
        .run = run,
    };
    return host_abi >= OW_BACKEND_ABI ? &backend : NULL;
}
