/* Writes .npy arrays, and sparse ones as SciPy's .npz. */
#include "exporters/arrays.h"
#include "frontends/tensors/npy.h"
#include "ir/numbers.h"
#include "ir/sparse.h"

#include <string.h>
#include <zip.h>

/* Of version 1. With `is_text`, a vector of bytes is described as one string. */
static GString *make_header(const OwView *view, bool is_text)
{
    enum { PREFIX = 10, ALIGNMENT = 64 };
    const OwType *type = &view->type;
    const size_t size = is_text ? (size_t)view->count : ow_dtype_size(type->dtype);
    GString *header = g_string_new_len(OW_NPY_MAGIC "\1\0\0\0", PREFIX);
    g_string_append_printf(header, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                           is_text || size == 1 ? '|' : '<',
                           is_text ? 'S' : ow_npy_get_kind(type->dtype), size);
    for (int axis = 0; !is_text && axis < type->rank; axis++) {
        g_string_append(header, axis > 0 ? ", " : "");
        ow_append_int(header, type->dims[axis]);
    }
    g_string_append(header, !is_text && type->rank == 1 ? ",), }" : "), }");
    while (header->len % ALIGNMENT != ALIGNMENT - 1)
        g_string_append_c(header, ' ');
    g_string_append_c(header, '\n');
    const uint16_t length = GUINT16_TO_LE(header->len - PREFIX);
    memcpy(header->str + PREFIX - sizeof length, &length, sizeof length);
    return header;
}

/* The same tensor with f32 values, for a `reader` that lacks its element type. */
static OwTensor *widen(const OwTensor *tensor, const char *reader, const OwExportOptions *options,
                       OwError **error)
{
    OwView view = tensor->view;
    g_autoptr(GBytes) values = ow_buffer_new(NULL, view.count, sizeof(float), error);
    if (!values)
        return NULL;
    float *wide = (float *)g_bytes_get_data(values, NULL);
    for (int64_t i = 0; i < view.count; i++)
        wide[i] = (float)ow_load_float(view.type.dtype, view.data, i);
    ow_export_note(options, "%s has no %s, so the values are written as f32", reader,
                   ow_dtype_name(view.type.dtype));
    view.type.dtype = OW_F32;
    view.data = wide;
    return ow_tensor_new_from_view(&view, values, tensor->indptr_owner, tensor->indices_owner);
}

bool ow_write_npy(OwTensor *tensor, OwOutput *output, const OwExportOptions *options,
                  OwError **error)
{
    g_autoptr(OwTensor) known = tensor->view.type.dtype == OW_BF16
                                    ? widen(tensor, "NumPy", options, error)
                                    : ow_tensor_ref(tensor);
    g_autoptr(OwTensor) dense = known ? ow_tensor_convert(known, OW_DENSE, NULL, error) : NULL;
    if (!dense)
        return false;
    g_autoptr(GString) header = make_header(&dense->view, false);
    ow_output_write(output, header->str, header->len);
    ow_output_write(output, dense->view.data, ow_view_bytes(&dense->view));
    return true;
}

/* `header` must last until the archive is closed. */
static bool add_member(zip_t *zip, const OwArray *array, const GString *header)
{
    /* 1 January 1980, so that the same tensor gives the same bytes. */
    enum { FIRST_DOS_DATE = 1 << 5 | 1 };
    const zip_buffer_fragment_t fragments[] = {
        {(zip_uint8_t *)header->str, header->len},
        {array->tensor->view.data, ow_view_bytes(&array->tensor->view)},
    };
    g_autofree char *name = g_strconcat(array->name, ".npy", NULL);
    zip_source_t *source = zip_source_buffer_fragment(zip, fragments, 2, 0);
    const zip_int64_t index = source ? zip_file_add(zip, name, source, 0) : -1;
    if (index < 0)
        zip_source_free(source);
    return index >= 0 && zip_set_file_compression(zip, index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(zip, index, 0, FIRST_DOS_DATE, 0) == 0;
}

static void free_header(void *header)
{
    g_string_free(header, true);
}

static bool build_archive(zip_source_t *memory, const GArray *arrays)
{
    zip_t *zip = zip_open_from_source(memory, ZIP_TRUNCATE, NULL);
    if (!zip)
        return false;
    zip_source_keep(memory);
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(free_header);
    bool sound = true;
    for (size_t i = 0; sound && i < arrays->len; i++) {
        const OwArray *array = &g_array_index(arrays, OwArray, i);
        g_ptr_array_add(headers,
                        make_header(&array->tensor->view, strcmp(array->name, "format") == 0));
        sound = add_member(zip, array, headers->pdata[i]);
    }
    if (sound && zip_close(zip) == 0)
        return true;
    zip_discard(zip);
    return false;
}

static bool copy_archive(zip_source_t *memory, OwOutput *output)
{
    if (zip_source_open(memory) != 0)
        return false;
    char chunk[1 << 14];
    zip_int64_t size;
    while ((size = zip_source_read(memory, chunk, sizeof chunk)) > 0)
        ow_output_write(output, chunk, (size_t)size);
    zip_source_close(memory);
    return size == 0;
}

bool ow_write_npz(OwTensor *tensor, OwOutput *output, const OwExportOptions *options,
                  OwError **error)
{
    const OwDtype dtype = tensor->view.type.dtype;
    g_autoptr(OwTensor) known = dtype == OW_BF16 || dtype == OW_F16
                                    ? widen(tensor, "SciPy", options, error)
                                    : ow_tensor_ref(tensor);
    g_autoptr(GArray) arrays = ow_arrays_new();
    if (!known || !ow_arrays_add_scipy(arrays, "", known, error))
        return false;
    /* Without it, SciPy makes a matrix, which must have two axes. */
    ow_arrays_take(arrays, "", "_is_array", ow_tensor_new_scalar(OW_BOOL, 1));
    zip_source_t *memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    const bool done = memory && build_archive(memory, arrays) && copy_archive(memory, output);
    zip_source_free(memory);
    return done || ow_fail(error, OW_ERROR_LIMIT, "there is not enough memory for the archive");
}
