/* Parses the types, tensors and attributes of the text form. */
#include "ir/claims.h"
#include "ir/numbers.h"
#include "ir/sparse.h"
#include "ir/text/scan.h"

#include <string.h>

/* factor: count | name | "?" [count] */
static bool scan_factor(OwScanner *s, OwDim *dim)
{
    if (g_ascii_isdigit(ow_scan_peek(s)) || !s->symbols)
        return ow_scan_count(s, "a size", dim);
    if (!ow_scan_take(s, '?')) {
        g_autofree char *name = ow_scan_name(s, "a size");
        if (name)
            *dim = ow_dim_named(s->symbols, name);
        return name != NULL;
    }
    *dim = OW_DIM_UNKNOWN;
    if (!g_ascii_isdigit(ow_scan_peek(s)))
        return true;
    int64_t label;
    if (!ow_scan_count(s, "a number", &label))
        return false;
    if (!s->unnamed)
        s->unnamed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    const OwDim *known = g_hash_table_lookup(s->unnamed, &label);
    *dim = known ? *known : ow_dim_fresh(s->symbols);
    if (!known)
        g_hash_table_insert(s->unnamed, g_memdup2(&label, sizeof label),
                            g_memdup2(dim, sizeof *dim));
    return true;
}

/* term: factor {"*" factor} */
static bool scan_term(OwScanner *s, OwDim *dim)
{
    if (!scan_factor(s, dim))
        return false;
    while (ow_scan_take(s, '*')) {
        OwDim factor;
        if (!scan_factor(s, &factor))
            return false;
        *dim = ow_dim_mul(s->symbols, *dim, factor);
    }
    return true;
}

/* size: ["-"] term {("+" | "-") term} */
static bool scan_size(OwScanner *s, OwDim *dim)
{
    const char *place = s->at;
    *dim = 0;
    if (ow_scan_peek(s) != '-' && !scan_term(s, dim))
        return false;
    for (char sign = ow_scan_peek(s); sign == '+' || sign == '-'; sign = ow_scan_peek(s)) {
        OwDim term;
        ow_scan_skip(s, 1);
        if (!scan_term(s, &term))
            return false;
        *dim = (sign == '+' ? ow_dim_add : ow_dim_sub)(s->symbols, *dim, term);
    }
    if (ow_dim_is_number(*dim) && *dim < 0)
        return ow_scan_fail(s, place, "a size cannot be negative; write ? for an unknown one");
    return true;
}

/* shape: "[" ("*" | [size {"," size}]) "]" */
static bool scan_shape(OwScanner *s, OwType *type)
{
    if (!ow_scan_expect(s, '['))
        return false;
    if (ow_scan_take(s, '*'))
        return ow_scan_expect(s, ']');
    OwDim dims[OW_MAX_RANK];
    size_t rank = 0;
    while (ow_scan_more(s, ']', &rank)) {
        if (rank > OW_MAX_RANK)
            return ow_scan_fail(s, s->at, "a tensor has at most %d axes", OW_MAX_RANK);
        if (!scan_size(s, &dims[rank - 1]))
            return false;
    }
    type->rank = (int32_t)rank;
    memcpy(type->dims, dims, rank * sizeof *dims);
    return ow_scan_expect(s, ']');
}

/* format: "dense" | "csr" | "csc" | "coo" | "bsr" count "x" count */
static bool scan_format(OwScanner *s, OwType *type)
{
    const OwToken word = ow_scan_peek_word(s);
    g_autofree char *name = g_strndup(word.text, word.length);
    const char *cross = strchr(name, 'x');
    int64_t rows, columns;
    if (g_str_has_prefix(name, "bsr") && cross &&
        ow_parse_int(name + 3, (size_t)(cross - name - 3), &rows) &&
        ow_parse_int(cross + 1, strlen(cross + 1), &columns) && MIN(rows, columns) > 0 &&
        MAX(rows, columns) <= INT32_MAX) {
        type->format = OW_BSR;
        type->block[0] = (int32_t)rows;
        type->block[1] = (int32_t)columns;
    } else if (!ow_format_from_name(name, &type->format) || type->format == OW_BSR) {
        return ow_scan_unexpected(s, "a type such as f32[2,n], csr<f32>[4,8] or bsr2x2<f32>[4,8]");
    }
    ow_scan_skip(s, word.length);
    return true;
}

static bool take_dtype(OwScanner *s, OwDtype *dtype)
{
    const OwToken word = ow_scan_peek_word(s);
    *dtype = ow_token_get_dtype(word);
    if (*dtype != OW_DTYPE_UNKNOWN)
        ow_scan_skip(s, word.length);
    return *dtype != OW_DTYPE_UNKNOWN;
}

static bool take_bool(OwScanner *s, int64_t *truth)
{
    *truth = ow_scan_take_word(s, "true");
    return *truth || ow_scan_take_word(s, "false");
}

/* A float may be given by its bits, which keeps the payload of a NaN. */
static bool parse_bits(OwToken token, OwDtype dtype, void *data, int64_t i)
{
    const size_t size = ow_dtype_size(dtype);
    if (!ow_dtype_is_float(dtype) || token.length != 2 + 2 * size ||
        memcmp(token.text, "0x", 2) != 0)
        return false;
    uint64_t bits = 0;
    for (size_t at = 2; at < token.length; at++) {
        if (!g_ascii_isxdigit(token.text[at]))
            return false;
        bits = bits * 16 + (uint64_t)g_ascii_xdigit_value(token.text[at]);
    }
    ow_index_set((OwIndexArray){data, (int32_t)size}, i, (int64_t)bits);
    return true;
}

static bool scan_element(OwScanner *s, OwDtype dtype, void *data, int64_t i)
{
    int64_t truth;
    if (!ow_dtype_is_float(dtype) && take_bool(s, &truth)) {
        ow_store_int(dtype, data, i, truth);
        return true;
    }
    const OwToken token = ow_scan_peek_number(s);
    if (!ow_parse_element(token.text, token.length, dtype, data, i) &&
        !parse_bits(token, dtype, data, i)) {
        g_autofree char *what = g_strdup_printf("a number that fits %s", ow_dtype_name(dtype));
        return ow_scan_unexpected(s, what);
    }
    ow_scan_skip(s, token.length);
    return true;
}

/* type: (element | format "<" (element | "?") ">") shape ["fill" number] ["layout" count] */
bool ow_scan_type(OwScanner *s, OwType *type)
{
    const char *place = s->at;
    *type = ow_type_dense(OW_DTYPE_UNKNOWN, OW_RANK_UNKNOWN, NULL);
    if (!take_dtype(s, &type->dtype)) {
        if (!scan_format(s, type) || !ow_scan_expect(s, '<'))
            return false;
        if (!take_dtype(s, &type->dtype) && !ow_scan_take(s, '?'))
            return ow_scan_unexpected(s, "an element type such as f32");
        if (!ow_scan_expect(s, '>'))
            return false;
    }
    if (!scan_shape(s, type))
        return false;
    if (ow_type_is_sparse(type) && !ow_sparse_check_type(type, s->error)) {
        ow_scan_locate(s, place);
        return false;
    }
    if (ow_type_is_sparse(type) && ow_scan_take_word(s, "fill")) {
        if (!scan_element(s, OW_F64, &type->fill, 0))
            return false;
        if (type->dtype != OW_DTYPE_UNKNOWN)
            type->fill = ow_dtype_round(type->dtype, type->fill);
    }
    return !ow_scan_take_word(s, "layout") || scan_element(s, OW_U32, &type->layout, 0);
}

static OwTensor *located(const OwScanner *s, const char *place, OwTensor *tensor)
{
    if (!tensor)
        ow_scan_locate(s, place);
    return tensor;
}

static GArray *elements_new(OwDtype dtype)
{
    return g_array_new(false, false, (guint)ow_dtype_size(dtype));
}

static bool append_element(OwScanner *s, OwDtype dtype, GArray *elements)
{
    if (elements->len >= G_MAXINT)
        return ow_scan_fail(s, s->at, "too many elements for the text form; use a .ow file");
    g_array_set_size(elements, elements->len + 1);
    return scan_element(s, dtype, elements->data, elements->len - 1);
}

/* elements: [number {"," number}] */
static GArray *scan_elements(OwScanner *s, OwDtype dtype, char close)
{
    g_autoptr(GArray) elements = elements_new(dtype);
    for (size_t count = 0; ow_scan_more(s, close, &count);) {
        if (!append_element(s, dtype, elements))
            return NULL;
    }
    return ow_scan_expect(s, close) ? g_steal_pointer(&elements) : NULL;
}

static OwTensor *dense_from_elements(const OwType *type, const GArray *elements, OwError **error)
{
    const OwType dense = ow_type_dense(type->dtype, type->rank, type->dims);
    if (ow_type_count(&dense) != elements->len) {
        g_autofree char *name = ow_type_to_string(NULL, type);
        (void)ow_fail(error, OW_ERROR_FORMAT, "%u elements do not fill %s", elements->len, name);
        return NULL;
    }
    OwTensor *tensor = ow_tensor_new(&dense, 0, NULL, error);
    if (tensor && elements->len)
        memcpy(tensor->view.data, elements->data, elements->len * ow_dtype_size(type->dtype));
    return tensor;
}

/* Every element in row-major order, of which a sparse tensor stores those that are not 0. */
static OwTensor *scan_all_elements(OwScanner *s, const char *place, const OwType *type)
{
    g_autoptr(GArray) elements = scan_elements(s, type->dtype, '}');
    if (!elements)
        return NULL;
    g_autoptr(OwTensor) dense = dense_from_elements(type, elements, s->error);
    return located(s, place,
                   dense ? ow_tensor_convert(dense, type->format, type->block, s->error) : NULL);
}

/* entry: "(" [count {"," count}] ")" ":" number */
static bool scan_entry(OwScanner *s, const OwType *type, GArray *coords, GArray *values)
{
    if (!ow_scan_expect(s, '('))
        return false;
    for (int axis = 0; axis < type->rank; axis++) {
        int64_t index;
        if ((axis > 0 && !ow_scan_expect(s, ',')) || !ow_scan_count(s, "an index", &index))
            return false;
        g_array_append_val(coords, index);
    }
    return ow_scan_expect(s, ')') && ow_scan_expect(s, ':') &&
           append_element(s, type->dtype, values);
}

static OwTensor *scan_entries(OwScanner *s, const char *place, const OwType *type)
{
    g_autoptr(GArray) by_entry = elements_new(OW_I64);
    g_autoptr(GArray) values = elements_new(type->dtype);
    size_t count = 0;
    while (ow_scan_more(s, '}', &count)) {
        if (!scan_entry(s, type, by_entry, values))
            return NULL;
    }
    if (!ow_scan_expect(s, '}'))
        return NULL;
    const size_t rank = (size_t)type->rank;
    g_autofree int64_t *coords = ow_try_alloc(by_entry->len, sizeof *coords, s->error);
    if (!coords || !ow_check_sparse_claim(type, (int64_t)count, &s->claimed, s->error))
        return located(s, place, NULL);
    for (size_t i = 0; i < by_entry->len; i++)
        coords[i % rank * count + i / rank] = g_array_index(by_entry, int64_t, i);
    return located(s, place,
                   ow_sparse_new_from_coo(type, (int64_t)count, coords, values->data,
                                          OW_DUPLICATES_ERROR, s->error));
}

static OwTensor *scan_stored(OwScanner *s, const char *place, const OwType *type)
{
    g_autofree char *key = ow_scan_name(s, "a key");
    if (!key || !ow_scan_expect(s, '}'))
        return NULL;
    return located(s, place, s->store->get(s->store, key, type, s->error));
}

/* tensor: type "{" (elements | [entry {"," entry}] | string) "}" */
static OwTensor *scan_tensor(OwScanner *s)
{
    const char *place = s->at;
    OwType type;
    if (!ow_scan_type(s, &type) || !ow_scan_expect(s, '{'))
        return NULL;
    if (!ow_type_is_static(&type) || type.layout != 0) {
        (void)ow_scan_fail(s, place, "a constant needs an element type and numbers for its sizes");
        return NULL;
    }
    const char next = ow_scan_peek(s);
    if (next == '"' && s->store)
        return scan_stored(s, place, &type);
    if (ow_type_is_sparse(&type) && (next == '(' || next == '}' || type.fill != 0))
        return scan_entries(s, place, &type);
    return scan_all_elements(s, place, &type);
}

/* Of the number or list that comes next: `wide` if any of it is written as a float. */
static OwDtype guess_dtype(OwScanner ahead, OwDtype wide)
{
    const bool is_list = ow_scan_take(&ahead, '[');
    int64_t number;
    if (take_bool(&ahead, &number))
        return OW_BOOL;
    do {
        const OwToken token = ow_scan_peek_number(&ahead);
        for (size_t i = 0; i < token.length; i++) {
            if (!g_ascii_isdigit(token.text[i]) && token.text[i] != '-')
                return wide;
        }
        ow_scan_skip(&ahead, token.length);
    } while (is_list && ow_scan_take(&ahead, ','));
    return OW_I64;
}

static GArray *scan_number_or_list(OwScanner *s, OwDtype dtype)
{
    if (ow_scan_take(s, '['))
        return scan_elements(s, dtype, ']');
    g_autoptr(GArray) elements = elements_new(dtype);
    return append_element(s, dtype, elements) ? g_steal_pointer(&elements) : NULL;
}

static bool at_tensor(const OwScanner *s)
{
    const char after = ow_scan_peek_after_name(s);
    return after == '<' || (after == '[' && ow_token_get_dtype(ow_scan_peek_word(s)));
}

bool ow_scan_at_literal(const OwScanner *s)
{
    const OwToken word = ow_scan_peek_word(s);
    return ow_scan_peek(s) == '[' || ow_scan_peek_number(s).length || ow_token_is(word, "true") ||
           ow_token_is(word, "false") || at_tensor(s);
}

/* literal: tensor | number | "[" elements "]" */
OwTensor *ow_scan_literal(OwScanner *s)
{
    if (at_tensor(s))
        return scan_tensor(s);
    const char *place = s->at;
    const int rank = ow_scan_peek(s) == '[' ? 1 : 0;
    const OwDtype dtype = guess_dtype(*s, OW_F32);
    g_autoptr(GArray) elements = scan_number_or_list(s, dtype);
    if (!elements)
        return NULL;
    const OwType type = ow_type_dense(dtype, rank, (OwDim[]){elements->len});
    return located(s, place, dense_from_elements(&type, elements, s->error));
}

static bool scan_strings(OwScanner *s, const char *name, OwAttrs *attrs)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    if (!ow_scan_expect(s, '['))
        return false;
    for (size_t count = 0; ow_scan_more(s, ']', &count);) {
        char *text = ow_scan_name(s, "a string");
        if (!text)
            return false;
        g_ptr_array_add(texts, text);
    }
    ow_attrs_set_strings(attrs, name, (const char *const *)texts->pdata, texts->len);
    return ow_scan_expect(s, ']');
}

static bool scan_numbers(OwScanner *s, const char *name, OwAttrs *attrs)
{
    const bool is_float = ow_scan_take_word(s, "floats") || guess_dtype(*s, OW_F64) == OW_F64;
    const bool is_list = ow_scan_peek(s) == '[';
    g_autoptr(GArray) numbers = scan_number_or_list(s, is_float ? OW_F64 : OW_I64);
    if (!numbers)
        return false;
    const void *data = numbers->data;
    OwAttr attr = {.name = name, .count = numbers->len};
    if (is_float) {
        attr.kind = is_list ? OW_ATTR_FLOATS : OW_ATTR_FLOAT;
        attr.floats = data;
    } else {
        attr.kind = is_list ? OW_ATTR_INTS : OW_ATTR_INT;
        attr.ints = data;
    }
    ow_attrs_set(attrs, &attr);
    return true;
}

static bool at_strings(OwScanner ahead)
{
    return ow_scan_take(&ahead, '[') && ow_scan_peek(&ahead) == '"';
}

/* value: tensor | element | string | number | ["floats" | "strings"] "[" ... "]" */
static bool scan_attr_value(OwScanner *s, const char *name, OwAttrs *attrs)
{
    OwDtype dtype;
    if (at_tensor(s)) {
        g_autoptr(OwTensor) tensor = scan_tensor(s);
        if (tensor)
            ow_attrs_set_tensor(attrs, name, tensor);
        return tensor != NULL;
    }
    if (take_dtype(s, &dtype)) {
        ow_attrs_set_int(attrs, name, dtype);
        return true;
    }
    if (ow_scan_peek(s) == '"') {
        g_autofree char *text = ow_scan_name(s, "a string");
        if (text)
            ow_attrs_set_string(attrs, name, text);
        return text != NULL;
    }
    if (ow_scan_take_word(s, "strings") || at_strings(*s))
        return scan_strings(s, name, attrs);
    if (!ow_scan_at_literal(s) && !ow_token_is(ow_scan_peek_word(s), "floats"))
        return ow_scan_unexpected(s, "a number, a quoted string, a list or a tensor");
    return scan_numbers(s, name, attrs);
}

bool ow_scan_attr(OwScanner *s, OwAttrs *attrs, size_t most)
{
    const char *place = s->at;
    g_autofree char *name = ow_scan_name(s, "the name of an attribute");
    if (!name)
        return false;
    if (ow_attrs_find(attrs, name))
        return ow_scan_fail(s, place, "the attribute '%s' is given twice", name);
    if (attrs->count == most)
        return ow_scan_fail(s, place, "there may be at most %zu attributes here", most);
    return ow_scan_expect(s, '=') && scan_attr_value(s, name, attrs);
}

OwTensor *ow_tensor_new_from_text(const char *text, OwError **error)
{
    g_auto(OwScanner) scanner;
    ow_scanner_init(&scanner, text, strlen(text), error);
    g_autoptr(OwTensor) tensor = ow_scan_literal(&scanner);
    if (tensor && scanner.at != scanner.end) {
        ow_scan_report(&scanner, "the end of the text");
        return NULL;
    }
    return g_steal_pointer(&tensor);
}
