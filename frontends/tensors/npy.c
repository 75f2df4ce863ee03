/* Reads .npy files: a magic string, a Python dictionary, and the elements. */
#include "frontends/tensors/npy.h"

#include "frontends/tensors/lines.h"
#include "ir/numbers.h"

#include <inttypes.h>
#include <string.h>

typedef struct Header {
    OwSpan descr;
    bool has_order, is_fortran;
    OwType type; /* Its rank is unknown until the shape has been read. */
} Header;

char ow_npy_get_kind(OwDtype dtype)
{
    if (dtype == OW_BF16 || ow_dtype_size(dtype) == 0)
        return 0;
    if (dtype == OW_BOOL)
        return 'b';
    return (char)(ow_dtype_is_float(dtype) ? 'f' : ow_dtype_is_signed(dtype) ? 'i' : 'u');
}

static bool take(OwSpan *text, const char *token)
{
    while (text->at < text->end && g_ascii_isspace(*text->at))
        text->at++;
    if (ow_span_length(*text) < strlen(token) || memcmp(text->at, token, strlen(token)) != 0)
        return false;
    text->at += strlen(token);
    return true;
}

static bool take_string(OwSpan *text, OwSpan *string)
{
    if (!take(text, "'") && !take(text, "\""))
        return false;
    *string = (OwSpan){text->at, memchr(text->at, text->at[-1], ow_span_length(*text))};
    if (string->end)
        text->at = string->end + 1;
    return string->end != NULL;
}

static bool take_shape(OwSpan *text, OwType *type)
{
    if (!take(text, "("))
        return false;
    for (type->rank = 0; !take(text, ")"); type->rank++) {
        const char *digits = text->at;
        while (text->at < text->end && g_ascii_isdigit(*text->at))
            text->at++;
        if (type->rank == OW_MAX_RANK ||
            !ow_parse_int(digits, (size_t)(text->at - digits), &type->dims[type->rank]))
            return false;
        take(text, "L"); /* Python 2's. */
        take(text, ",");
    }
    return true;
}

static bool take_item(OwSpan *text, Header *header)
{
    OwSpan key;
    if (!take_string(text, &key) || !take(text, ":"))
        return false;
    if (ow_span_is(key, "descr"))
        return take_string(text, &header->descr);
    if (ow_span_is(key, "shape"))
        return take_shape(text, &header->type);
    header->has_order = true;
    header->is_fortran = take(text, "True");
    return ow_span_is(key, "fortran_order") && (header->is_fortran || take(text, "False"));
}

static bool parse_header(OwSpan text, Header *header, OwError **error)
{
    header->type = ow_type_dense(OW_DTYPE_UNKNOWN, OW_RANK_UNKNOWN, NULL);
    bool sound = take(&text, "{");
    while (sound && !take(&text, "}")) {
        sound = take_item(&text, header);
        take(&text, ",");
    }
    if (sound && header->descr.at && header->has_order && header->type.rank >= 0)
        return true;
    if (take(&text, "["))
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "the array holds records; save one of their fields");
    return ow_fail(error, OW_ERROR_FORMAT, "the .npy header is damaged, or gives more than %d axes",
                   OW_MAX_RANK);
}

/* Finds the header's text, behind which the elements start. */
static bool find_header(GBytes *bytes, OwSpan *text, OwError **error)
{
    enum { PREFIX = 8 };
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    if (!ow_file_has(bytes, 0, OW_MAGIC(OW_NPY_MAGIC)))
        return ow_fail(error, OW_ERROR_FORMAT, "this is not a .npy array");
    if (size >= PREFIX && (data[6] < 1 || data[6] > 3))
        return ow_fail(error, OW_ERROR_UNSUPPORTED, ".npy version %d is not one of 1 to 3",
                       data[6]);
    const size_t start = size >= PREFIX && data[6] == 1 ? PREFIX + 2 : PREFIX + 4;
    size_t length = 0;
    for (size_t i = start; size >= start && i > PREFIX; i--)
        length = length << 8 | data[i - 1];
    if (size < start || length > size - start)
        return ow_fail(error, OW_ERROR_FORMAT, "the file is cut short within its .npy header");
    *text = (OwSpan){(const char *)data + start, (const char *)data + start + length};
    return true;
}

typedef struct Element {
    char kind;
    int64_t size;
    bool is_swapped;
} Element;

static Element parse_descr(OwSpan descr)
{
    Element element = {.is_swapped = take(&descr, ">")};
    if (!element.is_swapped && !take(&descr, "<") && !take(&descr, "|"))
        take(&descr, "=");
    if (descr.at < descr.end)
        element.kind = *descr.at++;
    if (!ow_parse_int(descr.at, ow_span_length(descr), &element.size))
        element.size = 0;
    return element;
}

static bool find_dtype(Element element, OwSpan descr, OwDtype *dtype, OwError **error)
{
    for (*dtype = OW_F32; element.kind && *dtype <= OW_BF16; ++*dtype) {
        if (ow_npy_get_kind(*dtype) == element.kind &&
            (int64_t)ow_dtype_size(*dtype) == element.size)
            return true;
    }
    if (element.kind == 'O')
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "the array holds pickled Python objects; save numbers, or a sparse matrix "
                       "with scipy.sparse.save_npz");
    const char *what = element.kind == 'c'                          ? "complex numbers"
                       : element.kind == 'U' || element.kind == 'S' ? "text"
                                                                    : "elements";
    return ow_fail(
        error, OW_ERROR_UNSUPPORTED,
        "the array holds %s of the type '%.*s'; openwork reads integers, bool and floats "
        "of up to 64 bits",
        what, OW_SPAN_ARGS(descr));
}

static OwTensor *read_string(Element element, GBytes *bytes, OwError **error)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    const size_t step = element.kind == 'U' ? 4 : 1;
    const OwType type = ow_type_dense(OW_U8, 1, (OwDim[]){(OwDim)(size / step)});
    OwTensor *text = ow_tensor_new(&type, 0, NULL, error);
    for (size_t i = 0; text && i < size / step; i++)
        ((uint8_t *)text->view.data)[i] = data[i * step + (element.is_swapped ? step - 1 : 0)];
    return text;
}

/* Puts elements that are big-endian, or in column-major order, in our order. */
static GBytes *rearrange(const Header *header, bool is_swapped, GBytes *bytes, OwError **error)
{
    const OwType *type = &header->type;
    const size_t size = ow_dtype_size(type->dtype), count = g_bytes_get_size(bytes) / size;
    GBytes *result = ow_buffer_new(NULL, count, size, error);
    if (!result || count == 0)
        return result;
    const uint8_t *from = g_bytes_get_data(bytes, NULL);
    uint8_t *to = (uint8_t *)g_bytes_get_data(result, NULL);
    int64_t strides[OW_MAX_RANK] = {0}, index[OW_MAX_RANK] = {0};
    int64_t stride = (int64_t)size, offset = 0;
    for (int i = 0; i < type->rank; i++) {
        const int axis = header->is_fortran ? i : type->rank - 1 - i;
        strides[axis] = stride;
        stride *= type->dims[axis];
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t byte = 0; byte < size; byte++)
            *to++ = from[offset + (is_swapped ? size - 1 - byte : byte)];
        for (int axis = type->rank - 1; axis >= 0; axis--) {
            offset += strides[axis];
            if (++index[axis] < type->dims[axis])
                break;
            offset -= strides[axis] * index[axis];
            index[axis] = 0;
        }
    }
    return result;
}

static bool check_size(const OwType *type, size_t size, OwError **error)
{
    const int64_t count = ow_type_count(type);
    const size_t element = ow_dtype_size(type->dtype);
    if (count >= 0 && size % element == 0 && size / element == (uint64_t)count)
        return true;
    g_autofree char *name = ow_type_to_string(NULL, type);
    return ow_fail(error, OW_ERROR_FORMAT, "the header says %s, but %zu bytes follow it; %s", name,
                   size,
                   size / element < (uint64_t)count ? "the file may be cut short"
                                                    : "save one array to a file");
}

OwTensor *ow_npy_read(GBytes *bytes, bool with_text, OwError **error)
{
    OwSpan text;
    Header header = {0};
    if (!find_header(bytes, &text, error) || !parse_header(text, &header, error))
        return NULL;
    size_t size;
    const size_t start = (size_t)(text.end - (const char *)g_bytes_get_data(bytes, &size));
    g_autoptr(GBytes) data = g_bytes_new_from_bytes(bytes, start, size - start);
    const Element element = parse_descr(header.descr);
    if (with_text && header.type.rank == 0 && (element.kind == 'S' || element.kind == 'U'))
        return read_string(element, data, error);
    if (!find_dtype(element, header.descr, &header.type.dtype, error) ||
        !check_size(&header.type, size - start, error))
        return NULL;
    g_autoptr(GBytes) ordered = element.is_swapped || (header.is_fortran && header.type.rank > 1)
                                    ? rearrange(&header, element.is_swapped, data, error)
                                    : g_bytes_ref(data);
    return ordered ? ow_tensor_new_from_bytes(&header.type, ordered, error) : NULL;
}

static bool recognize(const char *path, GBytes *bytes)
{
    (void)path;
    return ow_file_has(bytes, 0, OW_MAGIC(OW_NPY_MAGIC));
}

static OwTensor *read_array(GBytes *bytes, OwError **error)
{
    return ow_npy_read(bytes, false, error);
}

const OwTensorFormat ow_tensors_npy = {"npy", recognize, .read_bytes = read_array};
