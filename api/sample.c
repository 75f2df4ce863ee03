/* Binding the user's tensors to a model's inputs. */
#include "api/common.h"
#include "frontends/names.h"
#include "frontends/tensors/tensors.h"
#include "ir/sparse.h"

#include <float.h>
#include <math.h>

/* Converts one element, and says whether it fitted. */
static bool convert_element(const OwView *from, int64_t i, OwDtype dtype, void *data)
{
    const OwDtype source = from->type.dtype;
    const double number = ow_load_float(source, from->data, i);
    if (ow_dtype_is_float(source) || ow_dtype_is_float(dtype))
        ow_store_float(dtype, data, i, number);
    else
        ow_store_int(dtype, data, i, ow_load_int(source, from->data, i));
    const double stored = ow_load_float(dtype, data, i);
    if (ow_dtype_is_float(dtype))
        return isfinite(stored) == isfinite(number);
    /* The largest 64-bit integers round up to the float that they saturate from. */
    const double beyond = dtype == OW_U64 ? 0x1p64 : 0x1p63;
    return stored == number && (number < beyond || !ow_dtype_is_float(source));
}

/* The usual case, since NumPy and SciPy default to f64. Returns how many elements it converted,
 * and leaves the first that is not finite as f32, and those after it. */
static int64_t narrow_doubles(const double *from, int64_t count, float *to)
{
    int64_t i = 0;
    for (; i < count && fabs(from[i]) <= (double)FLT_MAX; i++)
        to[i] = (float)from[i];
    return i;
}

static OwTensor *refuse_number(OwDtype dtype, const char *part, OwDtype source, double number,
                               OwError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    ow_append_double(text, number);
    g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                "the model needs %s, but %s of the %s tensor is %s", ow_dtype_name(dtype), part,
                ow_dtype_name(source), text->str);
    return NULL;
}

static bool fill_fits(const OwType *type, OwDtype dtype)
{
    g_autoptr(OwTensor) fill = ow_tensor_new_scalar(OW_F64, type->fill);
    g_autoptr(OwTensor) converted = ow_tensor_new_scalar(dtype, 0);
    return convert_element(&fill->view, 0, dtype, converted->view.data);
}

static OwTensor *convert_elements(OwTensor *tensor, OwDtype dtype, OwError **error)
{
    const OwDtype source = tensor->view.type.dtype;
    OwView view = tensor->view;
    if (dtype == OW_DTYPE_UNKNOWN || dtype == source)
        return ow_tensor_ref(tensor);
    if (ow_type_is_sparse(&view.type) && !fill_fits(&view.type, dtype))
        return refuse_number(dtype, "the fill", source, view.type.fill, error);
    g_autoptr(GBytes) buffer = ow_buffer_new(NULL, view.count, ow_dtype_size(dtype), error);
    if (!buffer)
        return NULL;
    view.type.dtype = dtype;
    view.type.fill = ow_dtype_round(dtype, view.type.fill);
    view.data = (void *)g_bytes_get_data(buffer, NULL);
    const bool narrows = source == OW_F64 && dtype == OW_F32;
    const int64_t done = narrows ? narrow_doubles(tensor->view.data, view.count, view.data) : 0;
    for (int64_t i = done; i < view.count; i++) {
        if (convert_element(&tensor->view, i, dtype, view.data))
            continue;
        g_autofree char *part = g_strdup_printf("element %" G_GINT64_FORMAT, i);
        return refuse_number(dtype, part, source, ow_load_float(source, tensor->view.data, i),
                             error);
    }
    return ow_tensor_new_from_view(&view, buffer, tensor->indptr_owner, tensor->indices_owner);
}

static bool bind(const OwValue *input, OwTensor *tensor, OwTensor **sample, OwError **error)
{
    if (sample[input->index])
        return ow_fail(error, OW_ERROR_ARGUMENT, "input '%s' is given twice", input->name);
    sample[input->index] = convert_elements(tensor, input->fact.type.dtype, error);
    if (!sample[input->index])
        g_prefix_error(error, "input '%s': ", input->name);
    return sample[input->index] != NULL;
}

enum { INDICES, VALUES, SHAPE, N_PARTS };

static bool can_be_part(const OwValue *input, int part)
{
    const OwType *type = &input->fact.type;
    return !ow_type_is_sparse(type) && type->rank == (part == INDICES ? 2 : 1) &&
           (part == VALUES || type->dtype == OW_I64 || type->dtype == OW_I32);
}

/* TensorFlow makes three inputs of a sparse argument, and names them in one of these ways. */
static bool find_parts(const OwModel *model, const char *name, const OwValue **parts)
{
    static const char *const suffixes[][N_PARTS] = {
        {"", "_1", "_2"},
        {"/indices", "/values", "/shape"},
        {"_indices", "_values", "_shape"},
        {"_indices", "_values", "_dense_shape"},
        {".indices", ".values", ".shape"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        int found = 0;
        for (int part = 0; part < N_PARTS; part++) {
            g_autofree char *whole = g_strconcat(name, suffixes[i][part], NULL);
            parts[part] = ow_model_find_input(model, whole, NULL);
            found += parts[part] && can_be_part(parts[part], part);
        }
        if (found == N_PARTS)
            return true;
    }
    return false;
}

bool ow_model_has_sparse_parts(const OwModel *model, const char *name)
{
    const OwValue *parts[N_PARTS];
    return find_parts(model, name, parts);
}

static bool bind_parts(const OwValue *const *parts, OwTensor *tensor, OwTensor **sample,
                       OwError **error)
{
    g_autoptr(OwTensor) coo = ow_tensor_convert(tensor, OW_COO, NULL, error);
    if (!coo)
        return false;
    const OwView *view = &coo->view;
    const int rank = view->type.rank;
    const OwType table = ow_type_dense(OW_I64, 2, (OwDim[]){view->count, rank});
    g_autoptr(OwTensor) indices = ow_tensor_new(&table, 0, NULL, error);
    if (!indices)
        return false;
    for (int64_t i = 0; i < view->count; i++)
        for (int a = 0; a < rank; a++)
            ow_store_int(OW_I64, indices->view.data, i * rank + a,
                         ow_index_get(view->indices, a * view->count + i));
    const OwView stored = {.type = ow_type_dense(view->type.dtype, 1, &view->count),
                           .count = view->count,
                           .data = view->data};
    g_autoptr(OwTensor) values = ow_tensor_new_from_view(&stored, coo->data_owner, NULL, NULL);
    g_autoptr(OwTensor) shape = ow_tensor_new_ints(view->type.dims, (size_t)rank);
    return bind(parts[INDICES], indices, sample, error) &&
           bind(parts[VALUES], values, sample, error) && bind(parts[SHAPE], shape, sample, error);
}

bool ow_model_bind_input(const OwModel *model, const char *name, OwTensor *tensor,
                         OwTensor **sample, OwError **error)
{
    const OwType *type = &tensor->view.type;
    const OwValue *parts[N_PARTS];
    if (ow_type_is_sparse(type) && type->fill == 0 && find_parts(model, name, parts))
        return bind_parts(parts, tensor, sample, error);
    const OwValue *input = ow_model_require_input(model, name, error);
    return input && bind(input, tensor, sample, error);
}

bool ow_model_bind_file(const OwModel *model, const char *path, OwTensor **sample, OwError **error)
{
    g_autoptr(OwTensorFile) file = ow_tensor_file_new(path, error);
    if (!file)
        return false;
    for (const char *const *key = ow_tensor_file_get_keys(file); *key; key++) {
        if (!**key && ow_model_count_inputs(model) != 1)
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "%s: its tensor has no name, and the model has %zu inputs; save them as "
                           "numpy.savez(file, NAME=array, ...)",
                           path, ow_model_count_inputs(model));
        g_autoptr(OwTensor) tensor = ow_tensor_file_read(file, *key, error);
        if (!tensor)
            return false;
        const char *name = **key ? *key : ow_model_get_input_name(model, 0);
        if (!ow_model_bind_input(model, name, tensor, sample, error)) {
            g_prefix_error(error, "%s: ", path);
            return false;
        }
    }
    return true;
}
