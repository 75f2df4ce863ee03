/* Errors, checked sizes and other things that every layer needs. */
#ifndef OW_IR_BASE_H
#define OW_IR_BASE_H

#include <glib.h>
#include <openwork/handles.h>

G_BEGIN_DECLS

#define OW_ERROR ow_error_quark()
GQuark ow_error_quark(void);

/* Sets `*error` and is false, so that a fault takes one statement: `return ow_fail(...)`. */
#define ow_fail(error, code, ...) (g_set_error((error), OW_ERROR, (code), __VA_ARGS__), false)

/* Memory for g_free, of a size that input decides. Succeeds for zero elements. */
void *ow_try_alloc(uint64_t count, size_t size, OwError **error);
void *ow_try_alloc0(uint64_t count, size_t size, OwError **error);

/* A whole file: mapped if it is a regular one, else read. The error names the file. */
GBytes *ow_read_file(const char *path, OwError **error);

/* The candidate that `name` is most likely a slip for, or NULL if none is close. */
const char *ow_nearest_name(const char *name, const char *const *candidates, size_t count);

/* For sorting an array of strings. */
int ow_compare_strings(const void *a, const void *b);

/* Appends the shortest text that reads back as `number`, in any locale. */
void ow_append_double(GString *out, double number);

/* "12 B", "1.5 MB": powers of 1000, in any locale. */
char *ow_format_bytes(double bytes);

static inline uint32_t ow_hash_mix(uint32_t hash, uint64_t word)
{
    return (uint32_t)(((word ^ (word >> 32) ^ hash) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

G_END_DECLS

#endif
