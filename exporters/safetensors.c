/* Writes safetensors files. */
#include "frontends/tensors/safetensors.h"

#include "exporters/arrays.h"

#include <json.h>

enum { LENGTH_SIZE = 8, ALIGNMENT = 64 };

/* The largest power of two, up to ALIGNMENT, that divides the array's size. */
static int alignment_of(const OwArray *array)
{
    return 1 << __builtin_ctzll(ow_view_bytes(&array->tensor->view) | ALIGNMENT);
}

/* The format allows no gaps. In this order none are needed to align each array. */
static int compare_alignments(const void *a, const void *b)
{
    return alignment_of(b) - alignment_of(a);
}

static json_object *list_of(const int64_t *numbers, int count)
{
    json_object *list = json_object_new_array_ext(MAX(count, 1));
    for (int i = 0; i < count; i++)
        json_object_array_add(list, json_object_new_int64(numbers[i]));
    return list;
}

static json_object *make_header(const GArray *arrays, const char *const *metadata)
{
    json_object *header = json_object_new_object();
    if (metadata) {
        json_object *texts = json_object_new_object();
        for (; *metadata; metadata += 2)
            json_object_object_add(texts, metadata[0], json_object_new_string(metadata[1]));
        json_object_object_add(header, OW_SAFETENSORS_METADATA, texts);
    }
    int64_t offsets[2] = {0};
    for (size_t i = 0; i < arrays->len; i++) {
        const OwArray *array = &g_array_index(arrays, OwArray, i);
        const OwType *type = &array->tensor->view.type;
        offsets[0] = offsets[1];
        offsets[1] += (int64_t)ow_view_bytes(&array->tensor->view);
        json_object *entry = json_object_new_object();
        json_object_object_add(entry, "dtype",
                               json_object_new_string(ow_safetensors_dtype_name(type->dtype)));
        json_object_object_add(entry, "shape", list_of(type->dims, type->rank));
        json_object_object_add(entry, "data_offsets", list_of(offsets, 2));
        json_object_object_add(header, array->name, entry);
    }
    return header;
}

static bool write_header(json_object *header, OwOutput *output, OwError **error)
{
    size_t length = 0;
    const char *text = json_object_to_json_string_length(
        header, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &length);
    const size_t padding = -(LENGTH_SIZE + length) % ALIGNMENT;
    if (!text || length + padding > OW_SAFETENSORS_MAX_HEADER)
        return ow_fail(error, OW_ERROR_LIMIT, "the header exceeds the format's limit of 100 MB");
    const uint64_t stated = GUINT64_TO_LE(length + padding);
    ow_output_write(output, &stated, LENGTH_SIZE);
    ow_output_write(output, text, length);
    for (size_t i = 0; i < padding; i++)
        ow_output_write(output, " ", 1);
    return true;
}

bool ow_arrays_write_safetensors(GArray *arrays, const char *const *metadata, OwOutput *output,
                                 OwError **error)
{
    g_array_sort(arrays, compare_alignments);
    json_object *header = make_header(arrays, metadata);
    const bool fits = write_header(header, output, error);
    json_object_put(header);
    for (size_t i = 0; fits && i < arrays->len; i++) {
        const OwView *view = &g_array_index(arrays, OwArray, i).tensor->view;
        ow_output_write(output, view->data, ow_view_bytes(view));
    }
    return fits;
}

bool ow_write_safetensors(OwTensor *tensor, OwOutput *output, const OwExportOptions *options,
                          OwError **error)
{
    (void)options;
    g_autoptr(GArray) arrays = ow_arrays_new();
    if (!ow_type_is_sparse(&tensor->view.type))
        ow_arrays_take(arrays, "", "tensor", ow_tensor_ref(tensor));
    else if (!ow_arrays_add_scipy(arrays, "tensor.", tensor, error))
        return false;
    return ow_arrays_write_safetensors(arrays, NULL, output, error);
}
