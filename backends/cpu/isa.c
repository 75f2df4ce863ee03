/* Which instruction sets this processor has, and which one to use. */
#include "backends/cpu/isa.h"

static const struct {
    const char *name;
    size_t lanes, registers;
} isas[OW_N_ISAS] = {{"scalar", 4, 16}, {"neon", 4, 32}, {"avx2", 8, 16}, {"avx512", 16, 32}};

const char *ow_isa_name(OwIsa isa)
{
    return isas[isa].name;
}

size_t ow_isa_lanes(OwIsa isa)
{
    return isas[isa].lanes;
}

size_t ow_isa_registers(OwIsa isa)
{
    return isas[isa].registers;
}

bool ow_isa_is_runnable(OwIsa isa)
{
#if defined(__x86_64__)
    if (isa == OW_ISA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == OW_ISA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#elif defined(__aarch64__)
    if (isa == OW_ISA_NEON)
        return true;
#endif
    return isa == OW_ISA_SCALAR;
}

bool ow_isa_multiplies_bytes(OwIsa isa)
{
#if defined(__x86_64__)
    if (isa == OW_ISA_AVX512)
        return __builtin_cpu_supports("avx512vnni");
#endif
    return isa == OW_ISA_AVX2;
}

bool ow_isa_choose(OwIsa *isa, OwError **error)
{
    const char *wanted = g_getenv("OPENWORK_ISA");
    g_autoptr(GString) runnable = g_string_new(NULL);
    for (int i = OW_N_ISAS - 1; i >= 0; i--) {
        *isa = (OwIsa)i;
        if (!ow_isa_is_runnable(*isa))
            continue;
        if (!wanted || !*wanted || g_str_equal(wanted, ow_isa_name(*isa)))
            return true;
        g_string_append_printf(runnable, "%s%s", runnable->len ? ", " : "", ow_isa_name(*isa));
    }
    return ow_fail(error, OW_ERROR_ARGUMENT,
                   "OPENWORK_ISA is '%.40s', which this processor cannot run; unset it or use one "
                   "of %s",
                   wanted, runnable->str);
}
