/* Reads .smtx: a line with the rows, columns and entries, one with the offsets of the rows, and one
 * with the columns. It holds a pattern only, whose entries read as 1. */
#include "frontends/tensors/lines.h"
#include "ir/numbers.h"
#include "ir/sparse.h"

#include <inttypes.h>

static bool take_number(OwSpan *line, int64_t *number, OwSpan *word)
{
    return ow_span_next_word(line, ',', word) &&
           ow_parse_int(word->at, ow_span_length(*word), number) && *number >= 0;
}

static bool take_sizes(OwLines *lines, int64_t sizes[3])
{
    OwSpan line, word;
    return ow_lines_next_data(lines, &line) && take_number(&line, &sizes[0], &word) &&
           take_number(&line, &sizes[1], &word) && take_number(&line, &sizes[2], &word) &&
           !ow_span_next_word(&line, ',', &word);
}

static int64_t count_words(OwSpan line)
{
    int64_t count = 0;
    for (OwSpan word; ow_span_next_word(&line, ',', &word);)
        count++;
    return count;
}

/* With two rows, the first lines could as well be those of a table. */
static bool recognize(const char *path, GBytes *bytes)
{
    OwLines lines = ow_lines_from_bytes(bytes);
    int64_t sizes[3];
    OwSpan line;
    return ow_path_has_extension(path, ".smtx") ||
           (take_sizes(&lines, sizes) && sizes[0] > 2 && ow_lines_next_data(&lines, &line) &&
            count_words(line) - 1 == sizes[0]);
}

static bool read_numbers(OwLines *lines, const char *what, int64_t count, int64_t most,
                         OwIndexArray out, OwError **error)
{
    OwSpan line = {lines->rest.at, lines->rest.at}, word;
    if (count > 0 && !ow_lines_next_data(lines, &line))
        return ow_fail(error, OW_ERROR_FORMAT, "the file ends before the line of %ss", what);
    if (count_words(line) != count)
        return ow_fail(error, OW_ERROR_FORMAT,
                       "the sizes call for %" PRId64 " %ss, but this line has %" PRId64, count,
                       what, count_words(line));
    for (int64_t i = 0, number; i < count; i++) {
        if (!take_number(&line, &number, &word) || number > most)
            return ow_fail(error, OW_ERROR_FORMAT, "the %s '%.*s' is not within 0 to %" PRId64,
                           what, OW_SPAN_ARGS(word), most);
        ow_index_set(out, i, number);
    }
    return true;
}

static OwTensor *read_pattern(OwLines *lines, OwError **error)
{
    int64_t sizes[3];
    if (!take_sizes(lines, sizes))
        return ow_refuse(error, "expected 'ROWS, COLUMNS, ENTRIES'");
    const int64_t rows = sizes[0], count = sizes[2];
    if ((uint64_t)MAX(rows, count) > ow_span_length(lines->rest))
        return ow_refuse(error,
                         "the file is too short for %" PRId64 " rows and %" PRId64
                         " entries; it may be cut short",
                         rows, count);
    OwType type = ow_type_dense(OW_F32, 2, sizes);
    type.format = OW_CSR;
    g_autoptr(OwTensor) tensor = ow_tensor_new(&type, count, NULL, error);
    if (!tensor || !read_numbers(lines, "offset", rows + 1, count, tensor->view.indptr, error) ||
        !read_numbers(lines, "column", count, sizes[1] - 1, tensor->view.indices, error))
        return NULL;
    OwSpan line;
    if (ow_lines_next_data(lines, &line))
        return ow_refuse(error, "a .smtx file ends after its line of columns");
    for (int64_t i = 0; i < count; i++)
        ((float *)tensor->view.data)[i] = 1;
    return ow_sparse_canonicalize(tensor, error);
}

const OwTensorFormat ow_tensors_smtx = {"smtx", recognize, .read_lines = read_pattern};
