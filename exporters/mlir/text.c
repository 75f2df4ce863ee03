/* Lines, types and constants in MLIR's text. */
#include "exporters/mlir/builder.h"
#include "ir/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_LISTED_ELEMENTS = 16 };

void ow_mlir_refuse(OwMlir *m, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!m->error)
        m->error = g_error_new_valist(OW_ERROR, OW_ERROR_UNSUPPORTED, format, arguments);
    va_end(arguments);
}

const char *ow_mlir_text(OwMlir *m, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert_const(m->strings, text);
}

static void write_text(const OwMlir *m, const char *text)
{
    if (m->output)
        ow_output_write(m->output, text, strlen(text));
}

static void write_indent(const OwMlir *m)
{
    for (int i = 0; i < m->indent; i++)
        write_text(m, "  ");
}

void ow_mlir_line(OwMlir *m, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    m->indent -= text[0] == '}';
    write_indent(m);
    write_text(m, text);
    write_text(m, "\n");
    m->indent += g_str_has_suffix(text, "{");
}

const char *ow_mlir_fresh(OwMlir *m)
{
    return ow_mlir_text(m, "%%%zu", m->n_names++);
}

const char *ow_mlir_op(OwMlir *m, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *name = ow_mlir_fresh(m);
    ow_mlir_line(m, "%s = %s", name, text);
    return name;
}

const char *ow_mlir_join(OwMlir *m, const char *list, const char *item)
{
    return *list ? ow_mlir_text(m, "%s, %s", list, item) : item;
}

const char *ow_mlir_join_scalars(OwMlir *m, const OwScalar *scalars, int count)
{
    const char *list = "";
    for (int i = 0; i < count; i++)
        list = ow_mlir_join(m, list, scalars[i].name);
    return list;
}

const char *ow_mlir_loops(OwMlir *m, int first, int count)
{
    const char *list = "";
    for (int i = 0; i < count; i++)
        list = ow_mlir_join(m, list, ow_mlir_text(m, "d%d", first + i));
    return list;
}

const char *ow_mlir_quote(OwMlir *m, const char *text)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    for (; *text; text++) {
        if (g_ascii_isprint(*text) && *text != '"' && *text != '\\')
            g_string_append_c(quoted, *text);
        else
            g_string_append_printf(quoted, "\\%02X", (unsigned char)*text);
    }
    return ow_mlir_text(m, "\"%s\"", quoted->str);
}

/* MLIR's integers have no sign: the operations have it. */
const char *ow_mlir_element(OwDtype dtype)
{
    static const char *const integers[] = {"index", "i8", "i16", [4] = "i32", [8] = "i64"};
    if (dtype == OW_BOOL)
        return "i1";
    return ow_dtype_is_float(dtype) ? ow_dtype_name(dtype) : integers[ow_dtype_size(dtype)];
}

static const char *coo_levels(OwMlir *m, const OwType *type)
{
    const char *levels = "";
    for (int axis = 0; axis < type->rank; axis++) {
        const char *properties = axis + 1 < type->rank ? "nonunique" : "";
        if (type->layout == OW_MLIR_UNSORTED)
            properties = ow_mlir_join(m, properties, "nonordered");
        const char *level =
            ow_mlir_text(m, "d%d : %s%s%s%s", axis, axis ? "singleton" : "compressed",
                         *properties ? "(" : "", properties, *properties ? ")" : "");
        levels = ow_mlir_join(m, levels, level);
    }
    return levels;
}

static const char *compressed_levels(OwMlir *m, const OwType *type)
{
    const int row = type->rank - 2, column = type->rank - 1;
    const bool by_columns = type->format == OW_CSC;
    const char *batches = "";
    for (int axis = 0; axis < row; axis++)
        batches = ow_mlir_text(m, "%sd%d : dense, ", batches, axis);
    if (type->format != OW_BSR)
        return ow_mlir_text(m, "%sd%d : dense, d%d : compressed", batches,
                            by_columns ? column : row, by_columns ? row : column);
    return ow_mlir_text(m,
                        "%sd%d floordiv %d : dense, d%d floordiv %d : compressed, "
                        "d%d mod %d : dense, d%d mod %d : dense",
                        batches, row, type->block[0], column, type->block[1], row, type->block[0],
                        column, type->block[1]);
}

static const char *encoding_alias(OwMlir *m, const OwType *type)
{
    if (ow_mlir_has_thin_blocks(type))
        return encoding_alias(m, &(OwType){.format = OW_CSR, .rank = type->rank});
    const char *alias = ow_mlir_text(
        m, "#%s%s%s%s", ow_format_name(type->format),
        type->format == OW_BSR ? ow_mlir_text(m, "%dx%d", type->block[0], type->block[1]) : "",
        type->rank != 2 ? ow_mlir_text(m, "_%dd", type->rank) : "",
        type->layout ? "_unsorted" : "");
    if (g_hash_table_add(m->defined, (char *)alias)) {
        const char *levels = (type->format == OW_COO ? coo_levels : compressed_levels)(m, type);
        g_ptr_array_add(m->aliases, (char *)ow_mlir_text(
                                        m, "%s = #sparse_tensor.encoding<{map = (%s) -> (%s)}>",
                                        alias, ow_mlir_loops(m, 0, type->rank), levels));
    }
    return alias;
}

const char *ow_mlir_type(OwMlir *m, const OwType *type)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int axis = 0; axis < type->rank; axis++) {
        if (ow_dim_is_number(type->dims[axis]))
            ow_append_int(text, type->dims[axis]);
        else
            g_string_append_c(text, '?');
        g_string_append_c(text, 'x');
    }
    g_string_append(text, ow_mlir_element(ow_mlir_stored_dtype(type)));
    if (ow_type_is_sparse(type))
        g_string_append_printf(text, ", %s", encoding_alias(m, type));
    return ow_mlir_text(m, "tensor<%s>", text->str);
}

OwScalar ow_mlir_index(OwMlir *m, int64_t number)
{
    const char *name = ow_mlir_text(m, "%%c%" PRId64, number);
    if (g_hash_table_add(m->defined, (char *)name))
        g_ptr_array_add(
            m->indices,
            (char *)ow_mlir_text(m, "%s = arith.constant %" PRId64 " : index", name, number));
    return (OwScalar){name, OW_INDEX};
}

/* A float needs a point before any exponent; one that is not finite is written by its bits. */
static void append_literal(GString *out, OwDtype dtype, const void *data, int64_t i)
{
    const int32_t size = (int32_t)ow_dtype_size(dtype);
    const size_t start = out->len;
    if (dtype == OW_BOOL) {
        g_string_append(out, ow_load_int(dtype, data, i) ? "true" : "false");
    } else if (!isfinite(ow_load_float(dtype, data, i))) {
        g_string_append_printf(out, "0x%0*" PRIX64, 2 * size,
                               (uint64_t)ow_index_get((OwIndexArray){(void *)data, size}, i));
    } else {
        ow_append_element(out, dtype, data, i);
        if (ow_dtype_is_float(dtype) && !strchr(out->str + start, '.'))
            g_string_insert(out, (gssize)(start + strcspn(out->str + start, "e")), ".0");
    }
}

OwScalar ow_mlir_number(OwMlir *m, OwDtype dtype, double number)
{
    if (dtype == OW_INDEX)
        return ow_mlir_index(m, (int64_t)number);
    g_autoptr(OwTensor) scalar =
        ow_tensor_new_scalar(dtype, dtype == OW_BOOL ? number > 0 : number);
    g_autoptr(GString) text = g_string_new(NULL);
    append_literal(text, dtype, scalar->view.data, 0);
    if (dtype != OW_BOOL)
        g_string_append_printf(text, " : %s", ow_mlir_element(dtype));
    return (OwScalar){ow_mlir_op(m, "arith.constant %s", text->str), dtype};
}

/* How many of the last axes start anew at element `i`. */
static int count_brackets(const OwType *type, int64_t i)
{
    int count = 0;
    for (int axis = type->rank - 1; axis >= 0 && i % type->dims[axis] == 0; axis--, count++)
        i /= type->dims[axis];
    return count;
}

static void write_elements(const OwMlir *m, const OwView *view)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int64_t i = 0; i < view->count; i++) {
        g_string_assign(text, i > 0 ? ", " : "");
        for (int open = count_brackets(&view->type, i); open > 0; open--)
            g_string_append_c(text, '[');
        append_literal(text, view->type.dtype, view->data, i);
        for (int close = count_brackets(&view->type, i + 1); close > 0; close--)
            g_string_append_c(text, ']');
        write_text(m, text->str);
    }
}

static void write_bytes(const OwMlir *m, const uint8_t *bytes, size_t size)
{
    enum { CHUNK = 4096 };
    char digits[2 * CHUNK];
    write_text(m, "\"0x");
    for (size_t start = 0; start < size; start += CHUNK) {
        const size_t count = MIN(CHUNK, size - start);
        for (size_t i = 0; i < count; i++) {
            digits[2 * i] = "0123456789ABCDEF"[bytes[start + i] >> 4];
            digits[2 * i + 1] = "0123456789ABCDEF"[bytes[start + i] & 15];
        }
        ow_output_write(m->output, digits, 2 * count);
    }
    write_text(m, "\"");
}

OwMlirTensor ow_mlir_constant(OwMlir *m, const OwView *dense)
{
    const OwMlirTensor tensor = {ow_mlir_fresh(m), dense->type};
    write_indent(m);
    write_text(m, ow_mlir_text(m, "%s = arith.constant dense<", tensor.name));
    if (m->output && (dense->count <= MAX_LISTED_ELEMENTS || dense->type.dtype == OW_BOOL))
        write_elements(m, dense);
    else if (m->output)
        write_bytes(m, dense->data, ow_view_bytes(dense));
    write_text(m, ow_mlir_text(m, "> : %s\n", ow_mlir_type(m, &dense->type)));
    return tensor;
}
