/* Spells the names, types, tensors and attributes of the text form. */
#include "ir/text/spell.h"

#include "ir/numbers.h"
#include "ir/sparse.h"
#include "ir/text/scan.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_SMALL = 16, ELEMENTS_PER_LINE = 16 };

typedef struct UnnamedSize {
    OwDim dim; /* First, as the key. */
    size_t mentions;
    int64_t label;
} UnnamedSize;

void ow_speller_clear(OwSpeller *speller)
{
    g_clear_pointer(&speller->unnamed, g_hash_table_unref);
}

bool ow_spell_is_small(const OwView *view)
{
    return !ow_type_is_sparse(&view->type) && view->count <= MAX_SMALL;
}

/* The result is valid UTF-8 without control characters, whatever `text` holds. */
static void spell_string(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    while (*text) {
        const gunichar c = g_utf8_get_char_validated(text, -1);
        const char *next = text + 1;
        if (c == '"' || c == '\\' || c == '\n' || c == '\t') {
            g_string_append_c(out, '\\');
            g_string_append_c(out, c == '\n' ? 'n' : c == '\t' ? 't' : *text);
        } else if (g_unichar_validate(c) && g_unichar_isprint(c)) {
            next = g_utf8_next_char(text);
            g_string_append_len(out, text, next - text);
        } else {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text);
        }
        text = next;
    }
    g_string_append_c(out, '"');
}

void ow_spell_name(GString *out, const char *name)
{
    if (ow_text_is_plain_name(name))
        g_string_append(out, name);
    else
        spell_string(out, name);
}

static bool is_all_named(const OwSymbols *symbols, OwDim symbol)
{
    size_t count;
    const OwMonomial *terms = ow_dim_get_terms(symbols, symbol, &count);
    for (size_t i = 0; i < count; i++) {
        for (int64_t f = 0; f < terms[i].n_factors; f++) {
            if (!ow_dim_get_name(symbols, terms[i].factors[f]))
                return false;
        }
    }
    return true;
}

void ow_spell_count_sizes(OwSpeller *speller, const OwType *type)
{
    if (!speller->unnamed)
        speller->unnamed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (int axis = 0; axis < type->rank; axis++) {
        const OwDim dim = type->dims[axis];
        if (!ow_dim_is_symbol(dim) || is_all_named(speller->symbols, dim))
            continue;
        UnnamedSize *size = g_hash_table_lookup(speller->unnamed, &dim);
        if (!size) {
            size = g_memdup2(&(UnnamedSize){.dim = dim}, sizeof *size);
            g_hash_table_add(speller->unnamed, size);
        }
        size->mentions++;
    }
}

static void spell_size(OwSpeller *speller, OwDim dim)
{
    if (ow_dim_is_number(dim)) {
        ow_append_int(speller->out, dim);
    } else if (ow_dim_is_symbol(dim) && is_all_named(speller->symbols, dim)) {
        ow_dim_append_terms(speller->out, speller->symbols, dim, ow_spell_name);
    } else {
        UnnamedSize *size = speller->unnamed ? g_hash_table_lookup(speller->unnamed, &dim) : NULL;
        g_string_append_c(speller->out, '?');
        if (size && size->mentions > 1) {
            if (!size->label)
                size->label = ++speller->n_labels;
            ow_append_int(speller->out, size->label);
        }
    }
}

static void spell_shape(OwSpeller *speller, const OwType *type)
{
    g_string_append(speller->out, type->rank == OW_RANK_UNKNOWN ? "[*" : "[");
    for (int axis = 0; axis < type->rank; axis++) {
        if (axis > 0)
            g_string_append_c(speller->out, ',');
        spell_size(speller, type->dims[axis]);
    }
    g_string_append_c(speller->out, ']');
}

void ow_spell_type(OwSpeller *speller, const OwType *type)
{
    GString *out = speller->out;
    g_string_append(out, ow_format_name(type->format));
    if (type->format == OW_BSR)
        g_string_append_printf(out, "%dx%d", type->block[0], type->block[1]);
    g_string_append_printf(out, "<%s>", ow_dtype_name(type->dtype));
    spell_shape(speller, type);
    if (ow_type_is_sparse(type) && type->fill != 0) {
        /* The parser rounds a fill to its element type, so that type's digits are enough. */
        g_string_append(out, " fill ");
        if (type->dtype == OW_F32)
            ow_append_element(out, OW_F32, &(float){(float)type->fill}, 0);
        else
            ow_append_element(out, OW_F64, &type->fill, 0);
    }
    if (type->layout)
        g_string_append_printf(out, " layout %" PRIu32, type->layout);
}

static void spell_nan(GString *out, OwDtype dtype, const void *data, int64_t i)
{
    const int32_t size = (int32_t)ow_dtype_size(dtype);
    const int64_t bits = ow_index_get((OwIndexArray){(void *)data, size}, i);
    static const char *const words[] = {"nan", "-nan"};
    for (size_t w = 0; w < G_N_ELEMENTS(words); w++) {
        union {
            double f64;
            int64_t i64;
        } parsed;
        ow_parse_element(words[w], strlen(words[w]), dtype, &parsed, 0);
        if (memcmp(&parsed, (const char *)data + i * size, (size_t)size) == 0) {
            g_string_append(out, words[w]);
            return;
        }
    }
    g_string_append_printf(out, "0x%0*" PRIx64, 2 * size, (uint64_t)bits);
}

static void spell_element(GString *out, OwDtype dtype, const void *data, int64_t i)
{
    if (dtype == OW_BOOL)
        g_string_append(out, ow_load_int(dtype, data, i) ? "true" : "false");
    else if (ow_dtype_is_float(dtype) && isnan(ow_load_float(dtype, data, i)))
        spell_nan(out, dtype, data, i);
    else
        ow_append_element(out, dtype, data, i);
}

/* Numbers that stand without a type, so that a float has to look like one. */
static void spell_bare(GString *out, OwDtype dtype, const void *data, int64_t count, bool is_list)
{
    g_string_append(out, is_list ? "[" : "");
    for (int64_t i = 0; i < count; i++) {
        g_string_append(out, i > 0 ? ", " : "");
        const size_t start = out->len;
        spell_element(out, dtype, data, i);
        if (ow_dtype_is_float(dtype) && strspn(out->str + start, "-0123456789") == out->len - start)
            g_string_append(out, ".0");
    }
    g_string_append(out, is_list ? "]" : "");
}

static void spell_contents(GString *out, const OwView *view)
{
    g_autofree int64_t *coords = NULL;
    const bool is_sparse = ow_type_is_sparse(&view->type);
    if (is_sparse && view->count > 0) {
        coords = g_new(int64_t, (size_t)view->count * (size_t)view->type.rank + 1);
        ow_sparse_get_coords(view, coords);
    }
    for (int64_t i = 0; i < view->count; i++) {
        if (view->count > ELEMENTS_PER_LINE && i % ELEMENTS_PER_LINE == 0)
            g_string_append(out, i > 0 ? ",\n      " : "\n      ");
        else if (i > 0)
            g_string_append(out, ", ");
        if (is_sparse) {
            g_string_append_c(out, '(');
            for (int axis = 0; axis < view->type.rank; axis++) {
                g_string_append(out, axis > 0 ? "," : "");
                ow_append_int(out, coords[axis * view->count + i]);
            }
            g_string_append(out, "): ");
        }
        spell_element(out, view->type.dtype, view->data, i);
    }
}

static void spell_tensor(OwSpeller *speller, OwTensor *tensor, const char *name)
{
    const OwView *view = &tensor->view;
    GString *out = speller->out;
    if (ow_type_is_sparse(&view->type)) {
        ow_spell_type(speller, &view->type);
    } else {
        g_string_append(out, ow_dtype_name(view->type.dtype));
        spell_shape(speller, &view->type);
    }
    g_string_append(out, view->type.fill != 0 ? " {" : "{");
    if (speller->store && (name || !ow_spell_is_small(view)))
        spell_string(out, speller->store->put(speller->store, tensor, name));
    else if ((speller->flags & OW_TEXT_ELIDE) && view->count > MAX_SMALL)
        g_string_append(out, "...");
    else
        spell_contents(out, view);
    g_string_append_c(out, '}');
}

void ow_spell_literal(OwSpeller *speller, OwTensor *tensor, const char *name)
{
    const OwView *view = &tensor->view;
    const OwDtype dtype = view->type.dtype;
    const bool is_implied =
        dtype == OW_I64 || (view->count > 0 && (dtype == OW_F32 || dtype == OW_BOOL));
    if (is_implied && view->type.rank <= 1 && ow_spell_is_small(view) && !(speller->store && name))
        spell_bare(speller->out, dtype, view->data, view->count, view->type.rank == 1);
    else
        spell_tensor(speller, tensor, name);
}

static void spell_strings(GString *out, const OwAttr *attr)
{
    g_string_append(out, attr->count ? "[" : "strings[");
    for (size_t i = 0; i < attr->count; i++) {
        g_string_append(out, i > 0 ? ", " : "");
        spell_string(out, attr->strings[i]);
    }
    g_string_append_c(out, ']');
}

void ow_spell_attr(OwSpeller *speller, const OwAttr *attr)
{
    GString *out = speller->out;
    const int64_t count = (int64_t)attr->count;
    ow_spell_name(out, attr->name);
    g_string_append_c(out, '=');
    switch (attr->kind) {
    case OW_ATTR_INT:
    case OW_ATTR_INTS:
        spell_bare(out, OW_I64, attr->ints, count, attr->kind == OW_ATTR_INTS);
        break;
    case OW_ATTR_FLOAT:
    case OW_ATTR_FLOATS:
        g_string_append(out, count ? "" : "floats");
        spell_bare(out, OW_F64, attr->floats, count, attr->kind == OW_ATTR_FLOATS);
        break;
    case OW_ATTR_STRING:
        spell_string(out, attr->strings[0]);
        break;
    case OW_ATTR_STRINGS:
        spell_strings(out, attr);
        break;
    case OW_ATTR_TENSOR:
        spell_tensor(speller, ow_tensor_of(attr->tensor), NULL);
        break;
    }
}

char *ow_tensor_to_text(OwTensor *tensor, unsigned flags)
{
    OwSpeller speller = {.out = g_string_new(NULL), .flags = flags};
    spell_tensor(&speller, tensor, NULL);
    return g_string_free(speller.out, false);
}
