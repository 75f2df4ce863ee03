/* Walks the tiles of a packed matrix. */
#include "backends/cpu/packed.h"

#include <math.h>

const char *ow_packed_get_name(const OwPacked *packed)
{
    static const char *const names[][2] = {
        [OW_PACKING_DENSE] = {"dense", "dense-token"},
        [OW_PACKING_SPARSE] = {"sparse", "sparse-token"},
        [OW_PACKING_BLOCKS] = {"blocks", "blocks-token"},
        [OW_PACKING_WINDOWS] = {NULL, "window-token"},
        [OW_PACKING_BYTES] = {"sparse-int8", NULL},
    };
    return names[packed->packing][packed->width == 1];
}

static OwTileKernel kernel_of(const OwPacked *packed)
{
    const OwTileKernels *const kernels[] = {
        [OW_PACKING_DENSE] = OW_ISA_SELECT(ow_dense_tile_kernels, packed->isa),
        [OW_PACKING_SPARSE] = OW_ISA_SELECT(ow_sparse_tile_kernels, packed->isa),
        [OW_PACKING_BLOCKS] = OW_ISA_SELECT(ow_block_tile_kernels, packed->isa),
        [OW_PACKING_WINDOWS] = OW_ISA_SELECT(ow_window_tile_kernels, packed->isa),
        [OW_PACKING_BYTES] = OW_ISA_SELECT(ow_byte_tile_kernels, packed->isa),
    };
    return packed->width == 1 ? kernels[packed->packing]->token : kernels[packed->packing]->panel;
}

static const void *tile_at(const OwPacked *packed, size_t strip, size_t block)
{
    const char *data = g_bytes_get_data(packed->data, NULL);
    if (packed->packing != OW_PACKING_DENSE)
        return data + packed->tiles[block * packed->n_strips + strip];
    return data + sizeof(float) * (strip * packed->strip_rows * packed->columns +
                                   block * packed->block_columns * OW_DENSE_GROUP);
}

void ow_packed_multiply_block(const OwPacked *packed, const OwProduct *product, OwRange strips,
                              size_t block)
{
    const bool first = block == 0, last = block + 1 == packed->n_blocks;
    const bool relu = product->activation == OW_ACTIVATION_RELU && !product->clamps;
    /* The bias and the addend go in first, unless they have to wait for the factors. */
    const bool scales = product->factors && last, adds = product->factors ? last : first;
    const float *addend = adds ? product->addend : first ? NULL : product->y;
    const size_t lanes = ow_isa_lanes(packed->isa);
    const size_t live = MIN(packed->width, ow_parts(product->tokens, lanes) * lanes);
    const OwTileKernel kernel = kernel_of(packed);
    OwTileCall call = {
        .columns = MIN(packed->block_columns, packed->columns - block * packed->block_columns),
        .group_stride = packed->columns * OW_DENSE_GROUP,
        .x = product->x,
        .width = packed->width,
        .tokens = product->tokens,
        .y_stride = product->y_stride,
        .zero_code = product->zero_code,
        .prefetches = product->prefetches && adds,
        .resumes = scales && !first,
        .clamps = last && (relu || product->clamps),
        .low = relu ? 0 : product->low,
        .high = relu ? INFINITY : product->high,
    };
    for (size_t strip = strips.first; strip < strips.end; strip++) {
        const size_t row = strip * packed->strip_rows;
        const size_t offset = (row - product->first_row) * product->y_stride;
        call.tile = tile_at(packed, strip, block);
        call.rows = MIN(packed->strip_rows, packed->rows - row);
        call.y = product->y + offset;
        call.addend = addend ? addend + offset : NULL;
        call.bias = adds && product->bias ? product->bias + row : NULL;
        call.factors = scales ? product->factors + row : NULL;
        call.offsets = scales && product->offsets ? product->offsets + row : NULL;
        kernel(&call);
        if (last && !relu && product->activation != OW_ACTIVATION_NONE)
            ow_activate_rows(packed->isa, product->activation, call.y, call.y, call.rows, live,
                             call.y_stride);
    }
}

void ow_packed_multiply(const OwPacked *packed, const OwProduct *product, OwRange strips)
{
    OwProduct part = *product;
    for (size_t block = 0; block < packed->n_blocks; block++) {
        part.x = product->x + block * packed->block_columns * ow_packed_column_size(packed);
        ow_packed_multiply_block(packed, &part, strips, block);
    }
}
