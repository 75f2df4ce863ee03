#include "matrix.h"

#include <pthread.h>
#include <string.h>

/* Algebras. */

static GrB_Info started;

/* A second GrB_init fails with GrB_INVALID_VALUE and changes nothing. Since the process may use
 * GraphBLAS for itself, no global option is set, and GrB_finalize is never called. */
static void start(void)
{
    const GrB_Info info = GrB_init(GrB_NONBLOCKING);
    started = info == GrB_INVALID_VALUE ? GrB_SUCCESS : info;
}

static Algebra find_algebra(OwDtype dtype)
{
#define ALGEBRA(T, bytes)                                                                          \
    (Algebra)                                                                                      \
    {                                                                                              \
        .type = GrB_##T, .size = (bytes), .plus = GrB_PLUS_##T,                                    \
        .plus_times = GrB_PLUS_TIMES_SEMIRING_##T                                                  \
    }
    switch (dtype) {
    case OW_F32:
        return ALGEBRA(FP32, 4);
    case OW_F64:
        return ALGEBRA(FP64, 8);
    case OW_I32:
        return ALGEBRA(INT32, 4);
    case OW_I64:
        return ALGEBRA(INT64, 8);
    default:
        return (Algebra){0};
    }
#undef ALGEBRA
}

bool algebra_exists(OwDtype dtype)
{
    return find_algebra(dtype).type != NULL;
}

static GrB_Info new_descriptor(GrB_Descriptor *descriptor)
{
    const GrB_Info info = GrB_Descriptor_new(descriptor);
    return info ? info : GxB_Desc_set(*descriptor, GxB_DESCRIPTOR_NTHREADS, 1);
}

GrB_Info algebra_init(Algebra *algebra, OwDtype dtype)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    *algebra = find_algebra(dtype);
    GrB_Info info = started;
    info = info ? info : new_descriptor(&algebra->plain);
    info = info ? info : new_descriptor(&algebra->sampled);
    info = info ? info : GrB_Descriptor_set(algebra->sampled, GrB_MASK, GrB_STRUCTURE);
    info = info ? info : GrB_Descriptor_set(algebra->sampled, GrB_INP1, GrB_TRAN);
    return info ? info : GrB_Descriptor_set(algebra->sampled, GxB_AxB_METHOD, GxB_AxB_DOT);
}

void algebra_clear(Algebra *algebra)
{
    GrB_Descriptor_free(&algebra->plain);
    GrB_Descriptor_free(&algebra->sampled);
}

/* Arrays. Packing hands one to GraphBLAS, which frees it with the allocator that it was started
 * with. That need not be malloc, and version 7 does not tell, so every array is taken out of a
 * vector and ends in one. GrB_Matrix_import would copy, but has neither dense formats nor a
 * descriptor to limit its threads. */

typedef struct Array {
    void *data; /* NULL once it is packed. */
    GrB_Index bytes;
} Array;

static GrB_Info array_new(const Algebra *algebra, int64_t count, size_t size, Array *array)
{
    const GrB_Index words = ((GrB_Index)count * size) / sizeof(uint64_t) + 1;
    GrB_Vector vector = NULL;
    GrB_Info info = GrB_Vector_new(&vector, GrB_UINT64, words);
    if (!info)
        info = GrB_Vector_assign_UINT64(vector, NULL, NULL, 0, GrB_ALL, words, algebra->plain);
    if (!info)
        info = GxB_Vector_unpack_Full(vector, &array->data, &array->bytes, NULL, algebra->plain);
    GrB_Vector_free(&vector);
    return info;
}

static void array_free(const Algebra *algebra, Array *array)
{
    GrB_Vector vector = NULL;
    if (array->data && !GrB_Vector_new(&vector, GrB_UINT8, 1))
        GxB_Vector_pack_Full(vector, &array->data, array->bytes, false, algebra->plain);
    GrB_Vector_free(&vector);
}

typedef struct Csr {
    Array indptr, indices, values;
} Csr;

static void csr_free(const Algebra *algebra, Csr *csr)
{
    array_free(algebra, &csr->indptr);
    array_free(algebra, &csr->indices);
    array_free(algebra, &csr->values);
}

/* Into GraphBLAS. */

static void copy_row(const Grid *grid, int64_t row, size_t size, char *to)
{
    const char *from = grid->data + row * grid->down * size;
    if (grid->across == 1) {
        memcpy(to, from, grid->columns * size);
        return;
    }
    for (int64_t j = 0; j < grid->columns; j++)
        memcpy(to + j * size, from + j * grid->across * size, size);
}

GrB_Info matrix_from_grid(const Algebra *algebra, const Grid *grid, Rows rows, GrB_Matrix *matrix)
{
    const int64_t height = rows.end - rows.first;
    Array values = {0};
    GrB_Info info = GrB_Matrix_new(matrix, algebra->type, height, grid->columns);
    info = info ? info : array_new(algebra, height * grid->columns, algebra->size, &values);
    if (info)
        return info;
    for (int64_t i = 0; i < height; i++)
        copy_row(grid, rows.first + i, algebra->size,
                 (char *)values.data + i * grid->columns * algebra->size);
    info = GxB_Matrix_pack_FullR(*matrix, &values.data, values.bytes, false, algebra->plain);
    array_free(algebra, &values);
    return info ? info : GrB_Matrix_wait(*matrix, GrB_MATERIALIZE);
}

/* Without values, the matrix is iso: one number stands for all. A view is never jumbled. */
static GrB_Info from_entries(const Algebra *algebra, const OwView *view, Rows rows, bool values,
                             GrB_Matrix *matrix)
{
    const int64_t height = rows.end - rows.first, first = ow_index_get(view->indptr, rows.first);
    const int64_t count = ow_index_get(view->indptr, rows.end) - first;
    Csr csr = {0};
    GrB_Info info = GrB_Matrix_new(matrix, algebra->type, height, view->type.dims[1]);
    info = info ? info : array_new(algebra, height + 1, sizeof(GrB_Index), &csr.indptr);
    info = info ? info : array_new(algebra, count, sizeof(GrB_Index), &csr.indices);
    info = info ? info : array_new(algebra, values ? count : 1, algebra->size, &csr.values);
    if (!info) {
        GrB_Index *indptr = csr.indptr.data, *indices = csr.indices.data;
        for (int64_t i = 0; i <= height; i++)
            indptr[i] = ow_index_get(view->indptr, rows.first + i) - first;
        for (int64_t i = 0; i < count; i++)
            indices[i] = ow_index_get(view->indices, first + i);
        if (values && count)
            memcpy(csr.values.data, (const char *)view->data + first * algebra->size,
                   count * algebra->size);
        info = GxB_Matrix_pack_CSR(*matrix, &indptr, &indices, &csr.values.data, csr.indptr.bytes,
                                   csr.indices.bytes, csr.values.bytes, !values, false,
                                   algebra->plain);
        csr.indptr.data = indptr;
        csr.indices.data = indices;
    }
    csr_free(algebra, &csr);
    return info ? info : GrB_Matrix_wait(*matrix, GrB_MATERIALIZE);
}

GrB_Info matrix_from_csr(const Algebra *algebra, const OwView *csr, Rows rows, GrB_Matrix *matrix)
{
    return from_entries(algebra, csr, rows, true, matrix);
}

GrB_Info matrix_from_pattern(const Algebra *algebra, const OwView *csr, Rows rows,
                             GrB_Matrix *matrix)
{
    return from_entries(algebra, csr, rows, false, matrix);
}

GrB_Info matrix_of_zeros(const Algebra *algebra, int64_t rows, int64_t columns, GrB_Matrix *matrix)
{
    const GrB_Info info = GrB_Matrix_new(matrix, algebra->type, rows, columns);
    return info ? info
                : GrB_Matrix_assign_INT32(*matrix, NULL, NULL, 0, GrB_ALL, rows, GrB_ALL, columns,
                                          algebra->plain);
}

/* Out of GraphBLAS. Where `iso` and `jumbled` are NULL, unpacking gives each entry its own value,
 * and sorts each row. */

GrB_Info matrix_to_dense(const Algebra *algebra, GrB_Matrix matrix, int64_t count, void *data)
{
    Array values = {0};
    const GrB_Info info =
        GxB_Matrix_unpack_FullR(matrix, &values.data, &values.bytes, NULL, algebra->plain);
    if (!info)
        memcpy(data, values.data, count * algebra->size);
    array_free(algebra, &values);
    return info;
}

GrB_Info matrix_to_entries(const Algebra *algebra, GrB_Matrix matrix, Rows rows,
                           int64_t first_entry, OwView *out)
{
    Csr csr = {0};
    GrB_Index *indptr = NULL, *indices = NULL;
    const GrB_Info info =
        GxB_Matrix_unpack_CSR(matrix, &indptr, &indices, &csr.values.data, &csr.indptr.bytes,
                              &csr.indices.bytes, &csr.values.bytes, NULL, NULL, algebra->plain);
    if (info)
        return info;
    const int64_t height = rows.end - rows.first, count = (int64_t)indptr[height];
    if (count)
        memcpy((char *)out->data + first_entry * algebra->size, csr.values.data,
               count * algebra->size);
    if (out->type.format == OW_CSR) {
        for (int64_t i = 1; i <= height; i++)
            ow_index_set(out->indptr, rows.first + i, first_entry + (int64_t)indptr[i]);
        for (int64_t i = 0; i < count; i++)
            ow_index_set(out->indices, first_entry + i, (int64_t)indices[i]);
    }
    csr.indptr.data = indptr;
    csr.indices.data = indices;
    csr_free(algebra, &csr);
    return GrB_SUCCESS;
}
