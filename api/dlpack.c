/* Dense tensors to and from DLPack. */
#include "ir/tensor.h"

#include <dlpack/dlpack.h>
#include <openwork/dlpack.h>
#include <string.h>

/* kDLBool, which DLPack 0.8 added. */
enum { BOOL_CODE = 6 };

static const struct {
    OwDtype dtype;
    uint8_t code;
} codes[] = {
    {OW_F16, kDLFloat},   {OW_F32, kDLFloat}, {OW_F64, kDLFloat}, {OW_BF16, kDLBfloat},
    {OW_I8, kDLInt},      {OW_I16, kDLInt},   {OW_I32, kDLInt},   {OW_I64, kDLInt},
    {OW_U8, kDLUInt},     {OW_U16, kDLUInt},  {OW_U32, kDLUInt},  {OW_U64, kDLUInt},
    {OW_BOOL, BOOL_CODE},
};

static DLDataType describe_dtype(OwDtype dtype)
{
    size_t i = 0;
    while (codes[i].dtype != dtype)
        i++;
    return (DLDataType){codes[i].code, (uint8_t)(8 * ow_dtype_size(dtype)), 1};
}

static bool read_dtype(DLDataType given, OwDtype *dtype, OwError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(codes) && given.lanes == 1; i++) {
        *dtype = codes[i].dtype;
        if (given.code == codes[i].code && given.bits == 8 * ow_dtype_size(*dtype))
            return true;
    }
    return ow_fail(error, OW_ERROR_UNSUPPORTED,
                   "the DLPack tensor has the type code %u, %u bits and %u lanes; openwork takes "
                   "bools, integers and floats of one lane",
                   given.code, given.bits, given.lanes);
}

static bool read_type(const DLTensor *given, OwType *type, OwError **error)
{
    const DLDeviceType device = given->device.device_type;
    if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost)
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "the DLPack tensor is on a device of type %d; copy it to the CPU", device);
    if (given->ndim < 0 || given->ndim > OW_MAX_RANK)
        return ow_fail(error, OW_ERROR_LIMIT, "the DLPack tensor has rank %d; the limit is %d",
                       given->ndim, OW_MAX_RANK);
    OwDtype dtype = OW_DTYPE_UNKNOWN;
    if (!read_dtype(given->dtype, &dtype, error))
        return false;
    *type = ow_type_dense(dtype, given->ndim, given->shape);
    bool has_shape = true;
    for (int axis = 0; axis < type->rank; axis++)
        has_shape &= type->dims[axis] >= 0;
    if (!has_shape || ow_type_count(type) < 0)
        return ow_fail(error, OW_ERROR_ARGUMENT, "the DLPack tensor has an impossible shape");
    return given->data || ow_type_count(type) == 0 ||
           ow_fail(error, OW_ERROR_ARGUMENT, "the DLPack tensor has no data");
}

/* For a tensor that has elements. */
static void get_row_major_strides(const OwType *type, int64_t *strides)
{
    int64_t stride = 1;
    for (int axis = type->rank; axis-- > 0; stride *= type->dims[axis])
        strides[axis] = stride;
}

/* Libraries give any stride for an axis of size 1. */
static bool have_same_steps(const OwType *type, const int64_t *a, const int64_t *b)
{
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] > 1 && a[axis] != b[axis])
            return false;
    return true;
}

static void gather(const OwView *to, const char *from, const int64_t *strides)
{
    const int64_t size = (int64_t)ow_dtype_size(to->type.dtype);
    int64_t place[OW_MAX_RANK] = {0}, offset = 0;
    for (int64_t i = 0; i < to->count; i++) {
        memcpy((char *)to->data + i * size, from + offset * size, size);
        int axis = to->type.rank - 1;
        for (; axis >= 0 && place[axis] + 1 == to->type.dims[axis]; axis--) {
            offset -= place[axis] * strides[axis];
            place[axis] = 0;
        }
        if (axis >= 0) {
            place[axis]++;
            offset += strides[axis];
        }
    }
}

static void call_deleter(void *data)
{
    DLManagedTensor *managed = data;
    if (managed->deleter)
        managed->deleter(managed);
}

OwTensor *ow_tensor_new_from_dlpack(DLManagedTensor *managed, OwError **error)
{
    g_autoptr(GBytes) owner = g_bytes_new_with_free_func(NULL, 0, call_deleter, managed);
    const DLTensor *given = &managed->dl_tensor;
    OwView view = {0};
    if (!read_type(given, &view.type, error))
        return NULL;
    view.count = ow_type_count(&view.type);
    if (view.count == 0)
        return ow_tensor_new(&view.type, 0, NULL, error);

    view.data = (char *)given->data + given->byte_offset;
    int64_t row_major[OW_MAX_RANK] = {0};
    get_row_major_strides(&view.type, row_major);
    const int64_t *strides = given->strides ? given->strides : row_major;
    if (have_same_steps(&view.type, strides, row_major) &&
        (uintptr_t)view.data % ow_dtype_size(view.type.dtype) == 0)
        return ow_tensor_new_from_view(&view, owner, NULL, NULL);
    OwTensor *copy = ow_tensor_new(&view.type, 0, NULL, error);
    if (copy)
        gather(&copy->view, view.data, strides);
    return copy;
}

typedef struct Loan {
    DLManagedTensor managed;
    int64_t strides[OW_MAX_RANK];
} Loan;

static void end_loan(DLManagedTensor *managed)
{
    ow_tensor_unref(managed->manager_ctx);
    g_free(managed);
}

DLManagedTensor *ow_tensor_to_dlpack(OwTensor *tensor, OwError **error)
{
    OwView *view = &tensor->view;
    if (ow_type_is_sparse(&view->type)) {
        g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                    "the tensor is %s, and DLPack holds only dense ones; get its arrays with "
                    "ow_tensor_get_view",
                    ow_format_name(view->type.format));
        return NULL;
    }
    Loan *loan = g_new0(Loan, 1);
    if (view->count > 0)
        get_row_major_strides(&view->type, loan->strides);
    loan->managed = (DLManagedTensor){
        .dl_tensor = {.data = view->data,
                      .device = {kDLCPU, 0},
                      .ndim = view->type.rank,
                      .dtype = describe_dtype(view->type.dtype),
                      .shape = view->type.dims,
                      .strides = loan->strides},
        .manager_ctx = ow_tensor_ref(tensor),
        .deleter = end_loan,
    };
    return &loan->managed;
}
