/* Tensors into the library through the buffer protocol, and out of it by address. */
#include "native.h"

enum { DATA, INDPTR, INDICES, N_ARRAYS };

typedef struct Input {
    char *name;
    OwType type;
    Py_buffer arrays[N_ARRAYS]; /* Python has checked their lengths against the type. */
} Input;

struct Inputs {
    GPtrArray *sample;
    size_t count;
    Input items[];
};

struct Samples {
    OwTensor *const **bound;
    size_t count;
    Inputs *items[];
};

GPtrArray *tensor_array_new(size_t count)
{
    GPtrArray *array = g_ptr_array_new_null_terminated(1, (GDestroyNotify)ow_tensor_unref, true);
    g_ptr_array_set_size(array, (gint)count);
    return array;
}

static int to_dims(PyObject *shape, void *data)
{
    OwType *type = data;
    const Py_ssize_t rank = PyTuple_Size(shape);
    if (rank < 0)
        return false;
    /* The library refuses a higher rank before it reads the sizes. */
    type->rank = (int32_t)MIN(rank, OW_MAX_RANK + 1);
    for (int axis = 0; axis < MIN(rank, OW_MAX_RANK); axis++) {
        type->dims[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        if (PyErr_Occurred())
            return false;
    }
    return true;
}

static int to_buffer(PyObject *array, void *buffer)
{
    return array == Py_None || PyObject_GetBuffer(array, buffer, PyBUF_C_CONTIGUOUS) == 0;
}

static bool read_input(PyObject *object, Input *input)
{
    OwType *type = &input->type;
    int dtype, format;
    if (!PyArg_Parse(object, "(O&(iiO&(ii)O&O&O&))", to_text, &input->name, &dtype, &format,
                     to_dims, type, &type->block[0], &type->block[1], to_buffer,
                     &input->arrays[DATA], to_buffer, &input->arrays[INDPTR], to_buffer,
                     &input->arrays[INDICES]))
        return false;
    type->dtype = (OwDtype)dtype;
    type->format = (OwFormat)format;
    return true;
}

int to_inputs(PyObject *list, void *inputs)
{
    const Py_ssize_t count = PyList_Size(list);
    if (count < 0)
        return false;
    Inputs *result = *(Inputs **)inputs = g_malloc0(sizeof(Inputs) + count * sizeof(Input));
    result->count = count;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!read_input(PyList_GetItem(list, i), &result->items[i]))
            return false;
    }
    return true;
}

static bool bind_input(const Input *input, const OwModel *model, OwTensor **sample, OwError **error)
{
    const Py_buffer *arrays = input->arrays;
    const OwView view = {
        .type = input->type,
        .count = arrays[DATA].len / arrays[DATA].itemsize,
        .data = arrays[DATA].buf,
        .indptr = {arrays[INDPTR].buf, (int32_t)arrays[INDPTR].itemsize},
        .indices = {arrays[INDICES].buf, (int32_t)arrays[INDICES].itemsize},
    };
    /* Nothing that the library returns refers to an input, so there is no release to wait for. */
    OwTensor *tensor = ow_tensor_new_borrowed(&view, NULL, NULL, error);
    if (!tensor) {
        g_prefix_error(error, "input '%s': ", input->name);
        return false;
    }
    const bool bound = ow_model_bind_input(model, input->name, tensor, sample, error);
    ow_tensor_unref(tensor);
    return bound;
}

OwTensor **inputs_bind(Inputs *inputs, const OwModel *model, OwError **error)
{
    inputs->sample = tensor_array_new(ow_model_count_inputs(model));
    OwTensor **sample = (OwTensor **)inputs->sample->pdata;
    for (size_t i = 0; i < inputs->count; i++) {
        if (!bind_input(&inputs->items[i], model, sample, error))
            return NULL;
    }
    return sample;
}

void inputs_free(Inputs *inputs)
{
    if (!inputs)
        return;
    g_clear_pointer(&inputs->sample, g_ptr_array_unref);
    for (size_t i = 0; i < inputs->count; i++) {
        g_free(inputs->items[i].name);
        for (size_t k = 0; k < N_ARRAYS; k++)
            PyBuffer_Release(&inputs->items[i].arrays[k]);
    }
    g_free(inputs);
}

int to_samples(PyObject *list, void *samples)
{
    const Py_ssize_t count = PyList_Size(list);
    if (count < 0)
        return false;
    Samples *result = *(Samples **)samples = g_malloc0(sizeof(Samples) + count * sizeof(Inputs *));
    result->count = count;
    result->bound = g_new0(OwTensor *const *, count + 1);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!to_inputs(PyList_GetItem(list, i), &result->items[i]))
            return false;
    }
    return true;
}

size_t samples_count(const Samples *samples)
{
    return samples->count;
}

OwTensor *const *const *samples_bind(Samples *samples, const OwModel *model, OwError **error)
{
    for (size_t i = 0; i < samples->count; i++) {
        samples->bound[i] = inputs_bind(samples->items[i], model, error);
        if (!samples->bound[i])
            return NULL;
    }
    return samples->bound;
}

void samples_free(Samples *samples)
{
    if (!samples)
        return;
    for (size_t i = 0; i < samples->count; i++)
        inputs_free(samples->items[i]);
    g_free((void *)samples->bound);
    g_free(samples);
}

static PyObject *shape_new(void *data)
{
    const OwType *type = data;
    g_autoptr(PyObject) shape = PyTuple_New(type->rank);
    for (int axis = 0; shape && axis < type->rank; axis++) {
        PyObject *size = PyLong_FromLongLong(type->dims[axis]);
        if (!size || PyTuple_SetItem(shape, axis, size) < 0)
            return NULL;
    }
    return g_steal_pointer(&shape);
}

PyObject *output_new(OwTensor *tensor)
{
    const OwView *view = ow_tensor_get_view(tensor);
    const OwType *type = &view->type;
    return Py_BuildValue("NiiO&(ii)dLO&(O&i)(O&i)",
                         handle_take(TENSOR, ow_tensor_ref(tensor), NULL), type->dtype,
                         type->format, shape_new, type, type->block[0], type->block[1], type->fill,
                         (long long)view->count, PyLong_FromVoidPtr, view->data, PyLong_FromVoidPtr,
                         view->indptr.data, view->indptr.width, PyLong_FromVoidPtr,
                         view->indices.data, view->indices.width);
}
