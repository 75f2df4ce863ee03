/* Writes Matrix Market files. A vector is a column. */
#include "exporters/export.h"
#include "ir/numbers.h"
#include "ir/sparse.h"

#include <inttypes.h>

static void end_line(GString *line, OwOutput *output)
{
    g_string_append_c(line, '\n');
    ow_output_write(output, line->str, line->len);
    g_string_truncate(line, 0);
}

static void write_array(const OwView *view, int64_t rows, int64_t columns, GString *line,
                        OwOutput *output)
{
    end_line(line, output);
    for (int64_t i = 0; i < view->count; i++) {
        ow_append_element(line, view->type.dtype, view->data, i % rows * columns + i / rows);
        end_line(line, output);
    }
}

static bool write_coordinates(const OwView *view, GString *line, OwOutput *output, OwError **error)
{
    g_autofree int64_t *coords = ow_try_alloc0(view->count, 2 * sizeof *coords, error);
    if (!coords)
        return false;
    ow_sparse_get_coords(view, coords);
    g_string_append_printf(line, " %" PRId64, view->count);
    end_line(line, output);
    for (int64_t i = 0; i < view->count; i++) {
        for (int axis = 0; axis < 2; axis++) {
            ow_append_int(line, coords[axis * view->count + i] + 1);
            g_string_append_c(line, ' ');
        }
        ow_append_element(line, view->type.dtype, view->data, i);
        end_line(line, output);
    }
    return true;
}

bool ow_write_mtx(OwTensor *tensor, OwOutput *output, const OwExportOptions *options,
                  OwError **error)
{
    (void)options;
    const OwType *type = &tensor->view.type;
    if (type->rank > 2)
        return ow_fail(
            error, OW_ERROR_UNSUPPORTED,
            "Matrix Market holds matrices, but this tensor has %d axes; use .npz or .npy",
            type->rank);
    const bool is_sparse = ow_type_is_sparse(type) && type->fill == 0;
    const int64_t rows = type->rank > 0 ? type->dims[0] : 1;
    const int64_t columns = type->rank > 1 ? type->dims[1] : 1;
    const char *field = ow_dtype_is_float(type->dtype) ? "real"
                        : type->dtype == OW_U64        ? "unsigned-integer"
                                                       : "integer";
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%%%%MatrixMarket matrix %s %s general\n%" PRId64 " %" PRId64,
                    is_sparse ? "coordinate" : "array", field, rows, columns);
    if (is_sparse)
        return write_coordinates(&tensor->view, line, output, error);
    g_autoptr(OwTensor) dense = ow_tensor_convert(tensor, OW_DENSE, NULL, error);
    if (dense)
        write_array(&dense->view, rows, columns, line, output);
    return dense != NULL;
}
