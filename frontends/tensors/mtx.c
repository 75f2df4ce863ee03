/* Reads Matrix Market files. */
#include "frontends/tensors/lines.h"
#include "ir/numbers.h"
#include "ir/sparse.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef enum Symmetry { GENERAL, SYMMETRIC, SKEW } Symmetry;

typedef struct Header {
    bool is_array, is_pattern;
    OwDtype dtype;
    Symmetry symmetry;
    OwDim dims[2];
    int64_t entries; /* The lines that follow. */
} Header;

static bool take_banner(OwLines *lines, OwSpan *rest)
{
    OwSpan word;
    /* Some collections write a single %. */
    return ow_lines_next(lines, rest) && *ow_span_trim(*rest).at == '%' &&
           ow_span_next_word(rest, '%', &word) && ow_span_is(word, "MatrixMarket");
}

static bool recognize(const char *path, GBytes *bytes)
{
    OwLines lines = ow_lines_from_bytes(bytes);
    OwSpan rest;
    return take_banner(&lines, &rest) || ow_path_has_extension(path, ".mtx");
}

/* The place of the next word among `choices`, which end at NULL; or -1. */
static int take_choice(OwSpan *line, const char *const *choices, OwError **error)
{
    OwSpan word;
    ow_span_next_word(line, ' ', &word);
    for (int i = 0; choices[i]; i++) {
        if (ow_span_is(word, choices[i]))
            return i;
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "the banner has '%.*s' where openwork reads: %s",
                OW_SPAN_ARGS(word), list);
    return -1;
}

static bool read_banner(OwLines *lines, Header *header, OwError **error)
{
    static const char *const objects[] = {"matrix", NULL};
    static const char *const layouts[] = {"coordinate", "array", NULL};
    static const char *const fields[] = {"pattern",          "real", "double", "integer",
                                         "unsigned-integer", NULL};
    static const OwDtype dtypes[] = {OW_F32, OW_F64, OW_F64, OW_I64, OW_U64};
    static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian",
                                             NULL};
    static const char *const *const words[] = {objects, layouts, fields, symmetries};
    OwSpan line;
    if (!take_banner(lines, &line))
        return ow_fail(error, OW_ERROR_FORMAT,
                       "a Matrix Market file starts with a line such as "
                       "'%%%%MatrixMarket matrix coordinate real general'");
    int chosen[G_N_ELEMENTS(words)];
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        chosen[i] = take_choice(&line, words[i], error);
        if (chosen[i] < 0)
            return false;
    }
    header->is_array = chosen[1] == 1;
    header->is_pattern = chosen[2] == 0;
    header->dtype = dtypes[chosen[2]];
    header->symmetry = chosen[3] == 0 ? GENERAL : chosen[3] == 2 ? SKEW : SYMMETRIC;
    if (header->is_array && header->is_pattern)
        return ow_fail(error, OW_ERROR_FORMAT, "an array cannot be a pattern");
    if (header->symmetry == SKEW && header->dtype == OW_U64)
        return ow_fail(error, OW_ERROR_FORMAT, "unsigned integers cannot be skew-symmetric");
    return true;
}

/* Splits a line that must have `count` words, before any comment. */
static bool split(OwSpan line, OwSpan *words, int count, const char *form, OwError **error)
{
    const OwSpan whole = line;
    OwSpan extra;
    bool complete = true;
    for (int i = 0; i < count; i++)
        complete &= ow_span_next_word(&line, ' ', &words[i]);
    if (complete && (!ow_span_next_word(&line, ' ', &extra) || *extra.at == '%'))
        return true;
    return ow_fail(error, OW_ERROR_FORMAT, "expected '%s', but found '%.*s'", form,
                   OW_SPAN_ARGS(whole));
}

static bool read_sizes(OwLines *lines, Header *header, OwError **error)
{
    OwSpan line, words[3];
    if (!ow_lines_next_data(lines, &line))
        return ow_fail(error, OW_ERROR_FORMAT, "the file ends before the line with the sizes");
    const int count = header->is_array ? 2 : 3;
    if (!split(line, words, count, header->is_array ? "ROWS COLUMNS" : "ROWS COLUMNS ENTRIES",
               error))
        return false;
    int64_t *sizes[] = {&header->dims[0], &header->dims[1], &header->entries};
    for (int i = 0; i < count; i++) {
        if (!ow_parse_int(words[i].at, ow_span_length(words[i]), sizes[i]) || *sizes[i] < 0)
            return ow_fail(error, OW_ERROR_FORMAT, "'%.*s' is not a size", OW_SPAN_ARGS(words[i]));
    }
    const int64_t rows = header->dims[0], columns = header->dims[1];
    if (header->symmetry != GENERAL && rows != columns)
        return ow_fail(error, OW_ERROR_FORMAT,
                       "a symmetric matrix is square, but this one is %" PRId64 " x %" PRId64, rows,
                       columns);
    if (header->is_array && __builtin_mul_overflow(rows, columns, &header->entries))
        return ow_fail(error, OW_ERROR_FORMAT, "%" PRId64 " x %" PRId64 " is too large", rows,
                       columns);
    if (header->is_array && header->symmetry != GENERAL)
        header->entries = (header->entries - rows) / 2 + (header->symmetry == SKEW ? 0 : rows);
    return true;
}

static bool refuse_count(const Header *header, int64_t found, OwError **error)
{
    return ow_fail(error, OW_ERROR_FORMAT,
                   "the sizes promise %" PRId64 " entries, but the file ends after %" PRId64
                   "; it may be cut short",
                   header->entries, found);
}

/* Before memory is set aside for the entries, each of which takes two bytes or more. */
static bool check_room(OwLines *lines, const Header *header, OwError **error)
{
    if ((uint64_t)header->entries <= ow_span_length(lines->rest) / 2 + 1)
        return true;
    int64_t found = 0;
    for (OwSpan line; ow_lines_next_data(lines, &line);)
        found++;
    return refuse_count(header, found, error);
}

static bool check_end(OwLines *lines, const Header *header, OwError **error)
{
    OwSpan line;
    return !ow_lines_next_data(lines, &line) ||
           ow_fail(error, OW_ERROR_FORMAT,
                   "the sizes promise %" PRId64 " entries, but more follow; correct the count",
                   header->entries);
}

static bool read_value(OwSpan word, OwDtype dtype, void *values, int64_t i, OwError **error)
{
    double number;
    if (ow_parse_element(word.at, ow_span_length(word), dtype, values, i))
        return true;
    if (!ow_parse_double(word.at, ow_span_length(word), &number))
        return ow_fail(error, OW_ERROR_FORMAT, "'%.*s' is not a number%s", OW_SPAN_ARGS(word),
                       memchr(word.at, ',', ow_span_length(word))
                           ? "; write it with a decimal point and no comma"
                           : "");
    ow_store_float(dtype, values, i, number);
    return (fabs(number) < 0x1p53 && ow_load_float(dtype, values, i) == number) ||
           ow_fail(error, OW_ERROR_FORMAT,
                   "'%.*s' does not fit the banner's type of integer; say 'real' there",
                   OW_SPAN_ARGS(word));
}

static bool mirror(const Header *header, void *values, int64_t from, int64_t to, OwError **error)
{
    const OwDtype dtype = header->dtype;
    const int sign = header->symmetry == SKEW ? -1 : 1;
    if (ow_dtype_is_float(dtype)) {
        ow_store_float(dtype, values, to, sign * ow_load_float(dtype, values, from));
        return true;
    }
    return !__builtin_mul_overflow(((int64_t *)values)[from], sign, (int64_t *)values + to) ||
           ow_fail(error, OW_ERROR_FORMAT, "the negative of this value does not fit 64 bits");
}

/* The values run down each column; of a symmetric matrix, from the diagonal on. */
static OwTensor *read_array(OwLines *lines, const Header *header, OwError **error)
{
    const OwType type = ow_type_dense(header->dtype, 2, header->dims);
    g_autoptr(OwTensor) tensor = ow_tensor_new(&type, 0, NULL, error);
    if (!tensor)
        return NULL;
    void *values = tensor->view.data;
    const int64_t rows = header->dims[0], columns = header->dims[1];
    const bool is_skew = header->symmetry == SKEW;
    for (int64_t i = 0; is_skew && i < rows; i++)
        ow_store_int(type.dtype, values, i * columns + i, 0);
    int64_t row = is_skew, column = 0;
    for (int64_t entry = 0; entry < header->entries; entry++) {
        OwSpan line, word;
        const int64_t at = row * columns + column;
        if (!(ow_lines_next_data(lines, &line) || refuse_count(header, entry, error)) ||
            !split(line, &word, 1, "VALUE", error) ||
            !read_value(word, type.dtype, values, at, error) ||
            (header->symmetry != GENERAL &&
             !mirror(header, values, at, column * columns + row, error)))
            return NULL;
        if (++row == rows) {
            column++;
            row = header->symmetry == GENERAL ? 0 : column + is_skew;
        }
    }
    return check_end(lines, header, error) ? g_steal_pointer(&tensor) : NULL;
}

typedef struct Entries {
    int64_t count;
    int64_t *rows, *columns;
    void *values;
    bool has_upper, has_lower;
} Entries;

static bool read_index(OwSpan word, const char *axis, int64_t size, int64_t *index, OwError **error)
{
    if (!ow_parse_int(word.at, ow_span_length(word), index))
        return ow_fail(error, OW_ERROR_FORMAT, "'%.*s' is not a %s number", OW_SPAN_ARGS(word),
                       axis);
    if (*index < 1 || *index > size)
        return ow_fail(error, OW_ERROR_FORMAT, "%s %" PRId64 " is outside 1 to %" PRId64 "%s", axis,
                       *index, size, *index == 0 ? "; Matrix Market counts from 1" : "");
    --*index;
    return true;
}

static bool read_entry(OwSpan line, const Header *header, Entries *entries, OwError **error)
{
    OwSpan words[3];
    int64_t row, column;
    const int64_t i = entries->count++;
    if (!split(line, words, header->is_pattern ? 2 : 3,
               header->is_pattern ? "ROW COLUMN" : "ROW COLUMN VALUE", error) ||
        !read_index(words[0], "row", header->dims[0], &row, error) ||
        !read_index(words[1], "column", header->dims[1], &column, error))
        return false;
    entries->rows[i] = row;
    entries->columns[i] = column;
    if (header->is_pattern)
        ow_store_int(header->dtype, entries->values, i, 1);
    else if (!read_value(words[2], header->dtype, entries->values, i, error))
        return false;
    if (header->symmetry == SKEW && row == column &&
        ow_load_float(header->dtype, entries->values, i) != 0)
        return ow_fail(error, OW_ERROR_FORMAT, "a skew-symmetric matrix has zeros on its diagonal");
    if (header->symmetry == GENERAL || row == column)
        return true;
    entries->has_upper |= row < column;
    entries->has_lower |= row > column;
    entries->rows[entries->count] = column;
    entries->columns[entries->count] = row;
    return mirror(header, entries->values, i, entries->count++, error);
}

/* A symmetric file that lists both halves would come out doubled. */
static bool check_one_half(const Header *header, const Entries *entries, OwError **error)
{
    if (!entries->has_upper || !entries->has_lower)
        return true;
    OwType type = ow_type_dense(header->dtype, 2, header->dims);
    type.format = OW_COO;
    g_autoptr(OwTensor) distinct = ow_sparse_new_from_coo(
        &type, entries->count, entries->rows, entries->values, OW_DUPLICATES_LAST, error);
    if (!distinct)
        return false;
    return distinct->view.count == entries->count ||
           ow_fail(error, OW_ERROR_FORMAT,
                   "the banner says symmetric, but the entries repeat on both sides of the "
                   "diagonal; say 'general' there, or keep one side");
}

static OwTensor *read_coordinates(OwLines *lines, const Header *header, OwError **error)
{
    const int64_t room = header->entries * (header->symmetry == GENERAL ? 1 : 2);
    g_autofree int64_t *coords = ow_try_alloc(room, 2 * sizeof *coords, error);
    g_autofree void *values =
        coords ? ow_try_alloc(room, ow_dtype_size(header->dtype), error) : NULL;
    if (!values)
        return NULL;
    Entries entries = {.rows = coords, .columns = coords + room, .values = values};
    for (int64_t entry = 0; entry < header->entries; entry++) {
        OwSpan line;
        if (!(ow_lines_next_data(lines, &line) || refuse_count(header, entry, error)) ||
            !read_entry(line, header, &entries, error))
            return NULL;
    }
    memmove(coords + entries.count, entries.columns, (size_t)entries.count * sizeof *coords);
    if (!check_end(lines, header, error) || !check_one_half(header, &entries, error))
        return NULL;
    return ow_matrix_new_from_entries(header->dtype, header->dims, entries.count, coords, values,
                                      &(uint64_t){0}, error);
}

static OwTensor *read_matrix(OwLines *lines, OwError **error)
{
    Header header = {0};
    if (!read_banner(lines, &header, error) || !read_sizes(lines, &header, error) ||
        !check_room(lines, &header, error))
        return NULL;
    return (header.is_array ? read_array : read_coordinates)(lines, &header, error);
}

const OwTensorFormat ow_tensors_mtx = {"mtx", recognize, .read_lines = read_matrix};
