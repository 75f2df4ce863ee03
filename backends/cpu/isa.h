/* The instruction sets that the kernels are compiled for, and the choice among them.
 *
 * A file of kernels/ ends in one table of functions, `const Table OW_ISA(name) = {...}`. Its
 * header has OW_ISA_DECLARE(Table, name), and callers get a table from OW_ISA_SELECT(name, isa). */
#ifndef OW_BACKENDS_CPU_ISA_H
#define OW_BACKENDS_CPU_ISA_H

#include "ir/base.h"

G_BEGIN_DECLS

/* Of those that a processor has, the last is the fastest. */
typedef enum OwIsa { OW_ISA_SCALAR, OW_ISA_NEON, OW_ISA_AVX2, OW_ISA_AVX512, OW_N_ISAS } OwIsa;

const char *ow_isa_name(OwIsa isa);
/* OW_VEC_LANES and OW_VEC_REGISTERS, for code that is compiled once. */
size_t ow_isa_lanes(OwIsa isa);
size_t ow_isa_registers(OwIsa isa);
bool ow_isa_is_runnable(OwIsa isa);
/* Whether it has a kernel for OW_PACKING_BYTES on this processor. */
bool ow_isa_multiplies_bytes(OwIsa isa);
/* The one that OPENWORK_ISA names, else the fastest. Fails if this processor lacks the former. */
bool ow_isa_choose(OwIsa *isa, OwError **error);

/* A line of the cache. */
enum { OW_LINE_BYTES = 64, OW_LINE_FLOATS = OW_LINE_BYTES / sizeof(float) };

/* How many parts of `size` it takes to cover `count`. */
static inline size_t ow_parts(size_t count, size_t size)
{
    return (count + size - 1) / size;
}

#if defined(__x86_64__)
#define OW_ISA_DECLARE(Table, name) extern const Table name##_scalar, name##_avx2, name##_avx512
#define OW_ISA_SELECT(name, isa)                                                                   \
    ((isa) == OW_ISA_AVX512 ? &name##_avx512 : (isa) == OW_ISA_AVX2 ? &name##_avx2 : &name##_scalar)
#elif defined(__aarch64__)
#define OW_ISA_DECLARE(Table, name) extern const Table name##_scalar, name##_neon
#define OW_ISA_SELECT(name, isa) ((isa) == OW_ISA_NEON ? &name##_neon : &name##_scalar)
#else
#define OW_ISA_DECLARE(Table, name) extern const Table name##_scalar
#define OW_ISA_SELECT(name, isa) ((void)(isa), &name##_scalar)
#endif

G_END_DECLS

#endif
