/* Compiling a model for the backend that the user names, and profiles. */
#include "api/pipeline.h"
#include "backends/cpu/isa.h"
#include "backends/loader.h"
#include "runtime/machine.h"
#include "runtime/runtime.h"

OwProgram *ow_program_new(const OwModel *model, const OwProgramOptions *given, OwError **error)
{
    OwProgramOptions options;
    if (!ow_options_copy(&options, given, sizeof options, error) ||
        !ow_model_settle_strictness(model, &options.strict, error))
        return NULL;
    const OwBackend *fastest = ow_backend_get_builtin(0);
    const OwBackend *chosen = options.backend ? ow_backend_load(options.backend, error) : fastest;
    if (!chosen)
        return NULL;

    g_autoptr(GPtrArray) backends = g_ptr_array_new();
    for (const OwBackend *const *own = options.own_backends; own && *own; own++)
        g_ptr_array_add(backends, (void *)*own);
    g_ptr_array_add(backends, (void *)chosen);
    if (!ow_backend_is_builtin(chosen))
        g_ptr_array_add(backends, (void *)fastest);

    const OwRuntimeOptions runtime = {
        .backends = (const OwBackend *const *)backends->pdata,
        .n_backends = backends->len,
        .threads = options.threads,
        .max_memory = options.max_memory,
        .strict = options.strict,
    };
    return ow_program_compile(model, &runtime, error);
}

size_t ow_count_cores(void)
{
    return ow_machine_get_resources().cores;
}

const char *ow_get_isa(void)
{
    OwIsa isa;
    const bool has_kernels = ow_backend_load("cpu", NULL) && ow_isa_choose(&isa, NULL);
    return ow_isa_name(has_kernels ? isa : OW_ISA_SCALAR);
}

char *ow_runner_describe_profile(const OwRunner *runner)
{
    g_autoptr(GArray) timings = ow_runner_list_timings(runner);
    g_autoptr(json_object) nodes = json_object_new_array();
    for (size_t i = 0; i < timings->len; i++) {
        const OwNodeTiming *timing = &g_array_index(timings, OwNodeTiming, i);
        json_object *node = ow_json_add_object(nodes, NULL);
        ow_json_add_text(node, "node", timing->node->name);
        ow_json_add_text(node, "op", timing->node->op->name);
        ow_json_add_text(node, "backend", timing->backend);
        ow_json_add_text(node, "kernel", timing->kernel);
        ow_json_take_text(node, "type", ow_type_to_string(NULL, &timing->type));
        ow_json_add_int(node, "calls", (int64_t)timing->calls);
        ow_json_add_number(node, "total_ms", (double)timing->total_ns / 1e6);
        ow_json_add_number(node, "min_ms", (double)timing->min_ns / 1e6);
    }
    return ow_json_to_string(nodes);
}
