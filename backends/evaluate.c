#include "backends/evaluate.h"

#include "backends/reference/reference.h"

bool ow_evaluate_on(const OwHost *host, const OwOp *op, const OwAttrs *attrs,
                    OwTensor *const *inputs, size_t n_inputs, OwTensor **outputs, size_t n_outputs,
                    OwError **error)
{
    if (!op->infer)
        return ow_fail(error, OW_ERROR_UNSUPPORTED, "there is no kernel for %s", op->name);

    const size_t n_facts = n_inputs + n_outputs;
    g_autofree OwFact *facts = g_new(OwFact, n_facts);
    g_autofree const OwFact **list = g_new(const OwFact *, n_facts);
    for (size_t i = 0; i < n_facts; i++) {
        list[i] = i < n_inputs && !inputs[i] ? NULL : &facts[i];
        if (i < n_inputs && inputs[i])
            ow_fact_init_constant(&facts[i], inputs[i]);
    }
    const OwInfer infer = {op, attrs, NULL, n_inputs, n_outputs, list, facts + n_inputs};
    if (!ow_infer(&infer, error))
        return false;

    const OwBackend *reference = &ow_reference_backend;
    g_autoptr(OwBinding) binding =
        ow_binding_new(op, attrs, list, n_inputs, list + n_inputs, n_outputs);
    if (!ow_binding_assign(binding, &reference, 1))
        return ow_fail(error, OW_ERROR_UNSUPPORTED, "there is no kernel for %s", op->name);
    if (!ow_binding_prepare(binding, error))
        return false;

    g_autoptr(OwSite) site = ow_site_new(binding, host);
    return ow_site_run(site, inputs, outputs, error);
}

bool ow_evaluate(const OwOp *op, const OwAttrs *attrs, OwTensor *const *inputs, size_t n_inputs,
                 OwTensor **outputs, size_t n_outputs, uint64_t max_bytes, OwError **error)
{
    const OwHost host = {.max_bytes = max_bytes, .threads = 1};
    return ow_evaluate_on(&host, op, attrs, inputs, n_inputs, outputs, n_outputs, error);
}
