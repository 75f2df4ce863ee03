/* Reads a table of numbers: CSV, TSV or columns between spaces.
 *
 * The first row of numbers sets the separator and the width. What comes before it must be a title
 * or a header, so that a damaged row is never taken for one. */
#include "frontends/tensors/lines.h"
#include "ir/numbers.h"

#include <string.h>

enum { MAX_LEADING_LINES = 32 };
enum { SOURCE, TARGET, WEIGHT, N_ROLES };

/* In the order in which they are tried; ' ' stands for any run of spaces and tabs. */
static const char separators[] = "\t;|, ";
enum { N_SEPARATORS = sizeof separators - 1 };

typedef struct Table {
    char separator;
    size_t width;
    bool has_row_labels; /* As pandas and R write them, under an empty name or none. */
    /* Of an edge list with a header: only these columns are read. */
    size_t n_roles, roles[N_ROLES];
    bool is_float;
    /* How fractions were written. A comma before three digits might only group thousands. */
    bool has_point, has_comma, has_sure_comma;
    OwSpan doubtful;
    size_t doubtful_line;
} Table;

typedef union Cell {
    int64_t integer;
    double real;
} Cell;

/* Takes a field, without its quotes. One that is empty and last does not count. */
static bool next_field(OwSpan *line, char separator, OwSpan *field)
{
    if (separator == ' ') {
        if (!ow_span_next_word(line, ' ', field))
            return false;
    } else {
        const char *at = line->at;
        for (bool quoted = false; at < line->end && (quoted || *at != separator); at++)
            quoted ^= *at == '"';
        *field = ow_span_trim((OwSpan){line->at, at});
        line->at = at < line->end ? at + 1 : at;
        if (at == line->end && field->at == field->end)
            return false;
    }
    if (ow_span_length(*field) >= 2 && field->at[0] == '"' && field->end[-1] == '"')
        *field = ow_span_trim((OwSpan){field->at + 1, field->end - 1});
    return true;
}

/* The next line with anything in it but separators, without a comment at its end. */
static bool next_row(OwLines *lines, OwSpan *line)
{
    while (ow_lines_next_data(lines, line)) {
        const char *mark = memchr(line->at, '#', ow_span_length(*line));
        if (mark && mark > line->at && mark[-1] == ' ' && (mark + 1 == line->end || mark[1] == ' '))
            line->end = mark;
        for (const char *at = line->at; at < line->end; at++) {
            if (g_ascii_isdigit(*at) || (*at != '"' && !memchr(separators, *at, N_SEPARATORS)))
                return true;
        }
    }
    return false;
}

/* Where commas separate nothing, one may be the decimal mark. */
static bool parse_with_comma(OwSpan field, char separator, double *number)
{
    char text[64];
    const size_t length = ow_span_length(field);
    const char *comma = memchr(field.at, ',', length);
    if (!comma || length > sizeof text || separator == ',' || separator == ' ')
        return false;
    memcpy(text, field.at, length);
    text[comma - field.at] = '.';
    return ow_parse_double(text, length, number);
}

static bool is_number(OwSpan field, char separator)
{
    double number;
    return ow_parse_double(field.at, ow_span_length(field), &number) ||
           parse_with_comma(field, separator, &number);
}

typedef struct Census {
    size_t fields, numbers, words;
    bool starts_empty, starts_with_word;
} Census;

static Census take_census(OwSpan line, char separator)
{
    Census census = {0};
    for (OwSpan field; next_field(&line, separator, &field); census.fields++) {
        const bool numeric = is_number(field, separator);
        const bool word = !numeric && field.at < field.end && !strchr("0123456789+-.#", *field.at);
        census.numbers += numeric;
        census.words += word;
        if (census.fields == 0) {
            census.starts_empty = field.at == field.end || ow_span_is(field, "Unnamed: 0");
            census.starts_with_word = word;
        }
    }
    return census;
}

/* The separator under which the line is all numbers, or 0. */
static char find_separator(OwSpan line)
{
    for (const char *separator = separators; *separator; separator++) {
        if (*separator != ' ' && !memchr(line.at, *separator, ow_span_length(line)))
            continue;
        const Census census = take_census(line, *separator);
        if (census.numbers == census.fields)
            return *separator;
    }
    return 0;
}

static char find_first_row(OwLines lines, OwSpan *row)
{
    char separator = 0;
    for (int i = 0; i < MAX_LEADING_LINES && !separator && next_row(&lines, row); i++)
        separator = find_separator(*row);
    return separator;
}

static bool recognize(const char *path, GBytes *bytes)
{
    OwSpan row;
    return ow_path_has_extension(path, ".csv") || ow_path_has_extension(path, ".tsv") ||
           find_first_row(ow_lines_from_bytes(bytes), &row) || ow_table_names_edges(bytes);
}

static bool refuse_field(OwSpan field, size_t column, OwError **error)
{
    if (field.at == field.end)
        return ow_fail(error, OW_ERROR_FORMAT, "column %zu is empty; write 0 or nan there",
                       column + 1);
    return ow_fail(error, OW_ERROR_FORMAT, "'%.*s' in column %zu is not a number",
                   OW_SPAN_ARGS(field), column + 1);
}

/* For a line that is not all numbers. */
static bool refuse_row(OwSpan line, char separator, OwError **error)
{
    size_t column = 0;
    OwSpan field = {line.at, line.at};
    while (next_field(&line, separator, &field) && is_number(field, separator))
        column++;
    return refuse_field(field, column, error);
}

/* Blames the second line if there is one, since the first may be a header. */
static bool refuse_table(OwLines *lines, OwError **error)
{
    OwSpan line, second;
    if (!next_row(lines, &line))
        return ow_fail(error, OW_ERROR_FORMAT, "the table is empty");
    if (next_row(lines, &second))
        line = second;
    const char *separator = separators;
    while (*separator != ' ' && !memchr(line.at, *separator, ow_span_length(line)))
        separator++;
    return refuse_row(line, *separator, error);
}

/* Whether the fields after the first are 0, 1, 2...: what pandas calls columns without names. */
static bool counts_up(OwSpan line, char separator)
{
    OwSpan field;
    next_field(&line, separator, &field);
    for (int64_t expected = 0, number; next_field(&line, separator, &field); expected++) {
        if (!ow_parse_int(field.at, ow_span_length(field), &number) || number != expected)
            return false;
    }
    return true;
}

/* R's write.table quotes the names of the columns and the labels of the rows, but no number. */
static bool lacks_name_of_labels(OwSpan header, OwSpan row)
{
    return header.at[0] == '"' && row.at[0] == '"' && row.end[-1] != '"';
}

/* `header` is the line before the row `first`. */
static void follow_header(Table *table, OwSpan header, OwSpan first)
{
    const Census census = take_census(header, table->separator);
    /* A separator that ends the row stands before an empty cell if the header names one there. */
    if (census.fields == table->width + 1 && table->separator != ' ' &&
        first.end[-1] == table->separator)
        table->width++;
    table->has_row_labels = census.fields == table->width ? census.starts_empty && table->width > 1
                                                          : census.fields + 1 == table->width &&
                                                                lacks_name_of_labels(header, first);
}

/* Leaves `lines` before the first row of numbers. */
static bool skip_headers(OwLines *lines, Table *table, OwError **error)
{
    OwSpan first, line;
    table->separator = find_first_row(*lines, &first);
    if (!table->separator)
        return refuse_table(lines, error);
    table->width = take_census(first, table->separator).fields;
    OwSpan header = {0};
    for (OwLines before = *lines; next_row(lines, &line); before = *lines, header = line) {
        if (line.at == first.at) {
            *lines = before;
            break;
        }
        const Census census = take_census(line, table->separator);
        const bool fits = census.fields == table->width;
        const bool is_numbered = census.starts_empty && counts_up(line, table->separator);
        if (!(census.numbers == 0 && census.words > 0) && !(census.starts_with_word && !fits) &&
            !is_numbered)
            return refuse_row(line, table->separator, error);
    }
    if (header.at)
        follow_header(table, header, first);
    return true;
}

/* "1,234", but not "0,234" or "1234,567". */
static bool might_group_thousands(OwSpan field)
{
    const char *digits = field.at + (*field.at == '-' || *field.at == '+');
    const ptrdiff_t before = field.end - digits - 4;
    return before >= 1 && before <= 3 && field.end[-4] == ',' && *digits != '0';
}

static bool read_real(Table *table, const OwLines *lines, OwSpan field, double *number)
{
    if (ow_parse_double(field.at, ow_span_length(field), number)) {
        table->has_point = table->has_point || memchr(field.at, '.', ow_span_length(field));
        return true;
    }
    if (!parse_with_comma(field, table->separator, number))
        return false;
    if (!table->has_comma) {
        table->doubtful = field;
        table->doubtful_line = lines->number;
    }
    table->has_comma = true;
    table->has_sure_comma |= !might_group_thousands(field);
    return true;
}

/* Cells are integers until one is not; then all that came before become floats. */
static bool read_cell(Table *table, const OwLines *lines, OwSpan field, Cell *cells, size_t index)
{
    if (!table->is_float) {
        if (ow_parse_int(field.at, ow_span_length(field), &cells[index].integer))
            return true;
        for (size_t i = 0; i < index; i++)
            cells[i].real = (double)cells[i].integer;
        table->is_float = true;
    }
    return read_real(table, lines, field, &cells[index].real);
}

static bool read_row(const OwLines *lines, OwSpan line, Table *table, Cell *cells, size_t *count,
                     OwError **error)
{
    OwSpan field, picked[N_ROLES] = {0};
    size_t column = 0;
    for (; next_field(&line, table->separator, &field); column++) {
        for (size_t role = 0; role < table->n_roles; role++) {
            if (table->roles[role] == column)
                picked[role] = field;
        }
        if (table->n_roles == 0 && column < table->width && column >= table->has_row_labels &&
            !read_cell(table, lines, field, cells, (*count)++))
            return refuse_field(field, column, error);
    }
    /* A last field that is empty does no harm if it is not read. */
    const bool lacks_only_last = table->n_roles > 0 && column + 1 == table->width;
    if (column + 1 == table->width && !lacks_only_last && line.end[-1] == table->separator)
        return refuse_field((OwSpan){line.end, line.end}, column, error);
    if (column != table->width && !lacks_only_last)
        return ow_fail(error, OW_ERROR_FORMAT, "this row has %zu columns, but the first has %zu",
                       column, table->width);
    for (size_t role = 0; role < table->n_roles; role++) {
        if (!picked[role].at || !read_cell(table, lines, picked[role], cells, (*count)++))
            return refuse_field(picked[role], table->roles[role], error);
    }
    return true;
}

static bool read_rows(OwLines *lines, Table *table, Cell *cells, size_t *count, OwError **error)
{
    for (OwSpan line; next_row(lines, &line);) {
        if (!read_row(lines, line, table, cells, count, error))
            return false;
    }
    if (!table->has_comma || (table->has_sure_comma && !table->has_point))
        return true;
    lines->number = table->doubtful_line;
    return ow_fail(error, OW_ERROR_FORMAT,
                   "the comma in '%.*s' may mark decimals or thousands; write numbers with a "
                   "decimal point and no comma",
                   OW_SPAN_ARGS(table->doubtful));
}

/* A bound that is exact for a sound table, and that a damaged one cannot inflate. */
static uint64_t count_cells(OwLines lines, size_t columns)
{
    const uint64_t most = ow_span_length(lines.rest) / 2 + 2;
    uint64_t cells = 0;
    for (OwSpan line; cells < most && next_row(&lines, &line);)
        cells += columns;
    return cells;
}

static OwTensor *read_cells(OwLines *lines, Table *table, OwError **error)
{
    const size_t columns = table->n_roles ? table->n_roles : table->width - table->has_row_labels;
    g_assert(columns > 0);
    g_autoptr(GBytes) room = ow_buffer_new(NULL, count_cells(*lines, columns), sizeof(Cell), error);
    size_t count = 0;
    if (!room || !read_rows(lines, table, (Cell *)g_bytes_get_data(room, NULL), &count, error))
        return NULL;
    const OwType type = ow_type_dense(table->is_float ? OW_F64 : OW_I64, columns == 1 ? 1 : 2,
                                      (OwDim[]){(OwDim)(count / columns), (OwDim)columns});
    g_autoptr(GBytes) cells = g_bytes_new_from_bytes(room, 0, count * sizeof(Cell));
    return ow_tensor_new_from_bytes(&type, cells, error);
}

static OwTensor *read_table(OwLines *lines, OwError **error)
{
    Table table = {0};
    return skip_headers(lines, &table, error) ? read_cells(lines, &table, error) : NULL;
}

/* Of a column by its name, which may end in "id" or "node"; N_ROLES if it has none. */
static size_t find_role(OwSpan name)
{
    static const char *const names[N_ROLES][6] = {
        [SOURCE] = {"source", "src", "from"},
        [TARGET] = {"target", "dst", "dest", "destination", "to"},
        [WEIGHT] = {"weight", "weights", "edge_weight", "value", "w"},
    };
    static const char *const endings[] = {"id", "_", " ", "node", "_", " "};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        const size_t length = strlen(endings[i]);
        if (ow_span_length(name) > length &&
            ow_span_is((OwSpan){name.end - length, name.end}, endings[i]))
            name.end -= length;
    }
    for (size_t role = 0; role < N_ROLES; role++) {
        for (size_t i = 0; names[role][i]; i++) {
            if (ow_span_is(name, names[role][i]))
                return role;
        }
    }
    return N_ROLES;
}

static bool find_roles(OwSpan header, char separator, Table *table)
{
    size_t seen[N_ROLES + 1] = {0};
    *table = (Table){.separator = separator};
    for (OwSpan name; next_field(&header, separator, &name); table->width++) {
        const size_t role = find_role(name);
        if (seen[role]++ == 0 && role < N_ROLES)
            table->roles[role] = table->width;
    }
    table->n_roles = seen[WEIGHT] ? N_ROLES : WEIGHT;
    return seen[SOURCE] == 1 && seen[TARGET] == 1;
}

/* Moves past a header that names the source and the target. Words of a title are not taken for one,
 * since the next row must be as wide. */
static bool take_edge_header(OwLines *lines, Table *table)
{
    OwSpan line, next;
    for (int i = 0; i < MAX_LEADING_LINES && next_row(lines, &line) && !find_separator(line); i++) {
        OwLines ahead = *lines;
        const bool has_next = next_row(&ahead, &next);
        for (const char *separator = separators; *separator; separator++) {
            if (find_roles(line, *separator, table) &&
                (*separator != ' ' || !has_next || take_census(next, ' ').fields == table->width))
                return true;
        }
    }
    return false;
}

bool ow_table_names_edges(GBytes *text)
{
    OwLines lines = ow_lines_from_bytes(text);
    Table table;
    return take_edge_header(&lines, &table);
}

OwTensor *ow_table_read_edges(OwLines *lines, OwError **error)
{
    Table table;
    return take_edge_header(lines, &table) ? read_cells(lines, &table, error)
                                           : ow_refuse(error, "no header names the edges' ends");
}

const OwTensorFormat ow_tensors_table = {"table", recognize, .read_lines = read_table};
