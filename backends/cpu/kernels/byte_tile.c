/* A tile of sparse i8 weights times a panel of u8 codes. Four entries name four columns, which
 * eight shuffles turn into operands of the four-way dot product. Only x86 gains over floats. */
#include "backends/cpu/kernels/grid.h"
#include "backends/cpu/kernels/sums.h"

#if defined(OW_FOR_AVX512) || defined(OW_FOR_AVX2)

enum { LANES = OW_VEC_LANES, ROWS = OW_BYTE_ROWS, PREFETCH_BYTES = 512 };

#ifdef OW_FOR_AVX512
typedef __m512i Bytes;
#define X86(name) _mm512_##name
#define permute(words, order) (OwVec) _mm512_permutexvar_epi32((Bytes)(order), (Bytes)(words))

/* Only a processor with VNNI gets here. GCC copies the sums around its intrinsic. */
OW_INLINE OwVecInt add_dots(OwVecInt sums, Bytes codes, Bytes weights)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(codes), "v"(weights));
    return sums;
}
#else
typedef __m256i Bytes;
#define X86(name) _mm256_##name
#define permute(words, order) (OwVec) _mm256_permutevar8x32_epi32((Bytes)(words), (Bytes)(order))

/* The sums of pairs would saturate, were it not that the weights of a pair differ in sign. */
OW_INLINE OwVecInt add_dots(OwVecInt sums, Bytes codes, Bytes weights)
{
    sums += (OwVecInt)_mm256_madd_epi16(_mm256_maddubs_epi16(codes, weights), _mm256_set1_epi16(1));
    OW_PIN_VECTOR(sums);
    return sums;
}
#endif

OW_INLINE void add_entries(OwVecInt sums[MAX_VECTORS], size_t vectors, const float *x,
                           const uint16_t offsets[4], const int8_t weights[4])
{
    size_t at[4];
    load_fields(offsets, at);
    Bytes columns[4];
    OW_EACH (e, 4) {
        columns[e] = (Bytes)ow_vec_load(x + at[e]);
        OW_PIN_VECTOR(columns[e]);
    }
    int32_t word;
    memcpy(&word, weights, sizeof word);
    const Bytes factors = X86(set1_epi32)(word);
    OW_EACH (v, vectors) {
        Bytes pairs[2];
        OW_EACH (i, 2)
            pairs[i] = v < 2 ? X86(unpacklo_epi8)(columns[2 * i], columns[2 * i + 1])
                             : X86(unpackhi_epi8)(columns[2 * i], columns[2 * i + 1]);
        sums[v] = add_dots(sums[v],
                           v % 2 ? X86(unpackhi_epi16)(pairs[0], pairs[1])
                                 : X86(unpacklo_epi16)(pairs[0], pairs[1]),
                           factors);
    }
}

OW_INLINE const OwByteGroup *multiply_group(const OwTileCall *call, const OwByteGroup *group,
                                            size_t steps, size_t vectors)
{
    OwVecInt dots[ROWS][MAX_VECTORS];
    OW_EACH (r, ROWS)
        OW_EACH (v, vectors)
            dots[r][v] = (OwVecInt)X86(set1_epi32)(-call->zero_code * group->totals[r]);
    const OwByteStep *step = (const OwByteStep *)(group + 1);
    for (const OwByteStep *end = step + steps; step != end; step++) {
        __builtin_prefetch((const char *)step + PREFETCH_BYTES);
        OW_EACH (r, ROWS)
            add_entries(dots[r], vectors, call->x, step->offsets[r], step->weights[r]);
    }
    Sums sums;
    size_t index[4];
    load_fields(group->group.rows, index);
    OW_EACH (r, ROWS)
        OW_EACH (v, vectors)
            sums.at[r][v] = __builtin_convertvector(dots[r][v], OwVec);
    finish_rows(afresh(call), &sums, ROWS, vectors, index, 0);
    return (const OwByteGroup *)step;
}

OW_INLINE void multiply(const OwTileCall *call, size_t vectors)
{
    for (const OwRun *run = call->tile; run->groups;) {
        const OwByteGroup *group = (const OwByteGroup *)(run + 1);
        for (size_t left = run->groups, steps = run->steps; left; left--)
            group = multiply_group(call, group, steps, vectors);
        run = (const OwRun *)group;
    }
}

static void panel(const OwTileCall *call)
{
    OW_EACH (v, MAX_VECTORS)
        if (vectors_for(call->tokens) == v + 1)
            multiply(call, v + 1);
}

/* Packing mixes the tokens in just the way that the shuffles above undo. */
static void encode_panel(const OwGrid *shared, const OwPanel *panel, float *to)
{
    const OwGrid grid = *shared;
    const size_t vectors = vectors_for(panel->tokens), width = panel->width;
    const float *from = panel->data;
    for (size_t f = panel->features; f; f--, from += width, to += LANES) {
        Bytes codes[MAX_VECTORS] = {0};
        OW_EACH (v, MAX_VECTORS)
            if (v < vectors)
                codes[v] = (Bytes)codes_of(&grid, ow_vec_load(from + v * LANES));
        ow_vec_store(to, (OwVec)X86(packus_epi16)(X86(packs_epi32)(codes[0], codes[1]),
                                                  X86(packs_epi32)(codes[2], codes[3])));
    }
}

/* In a panel, word i holds the four tokens that are word `order[i]` in a row of codes. */
OW_INLINE OwVecInt word_order(void)
{
    OwVecInt order;
    OW_EACH (i, LANES)
        order[i] = (int32_t)(i % 4 * (LANES / 4) + i / 4);
    return order;
}

/* For a row of codes: 255 in the bytes whose pixels have the tap within the image, else 0. */
OW_INLINE OwVecBits bytes_within(const OwPatches *p, size_t tap)
{
    uint64_t bits = 0;
    for (size_t at = 0; at < p->pixels; at += LANES) {
        const size_t pixel = p->first_pixel + at;
        const uint64_t mask = p->taps->masks[pixel / OW_MASK_PIXELS * p->taps->count + tap];
        bits |= (mask >> pixel % OW_MASK_PIXELS & ((1U << LANES) - 1)) << at;
    }
    OwVecBits nibbles;
    OW_EACH (i, LANES)
        nibbles[i] = bits >> 4 * i & 15;
    return (nibbles * 0x204081U & 0x1010101U) * UINT8_MAX;
}

static void gather(const OwPatches *shared, const uint8_t *codes, uint8_t zero_code)
{
    const OwPatches p = *shared;
    const OwTaps taps = *p.taps;
    for (size_t first = 0; first < MIN(p.rows, taps.count); first++) {
        const size_t channel = (p.first_row + first) / taps.count;
        const size_t tap = (p.first_row + first) % taps.count;
        const OwVecBits within = bytes_within(&p, tap), padding = ~within & zero_code * 0x1010101U;
        const uint8_t *from = codes + ((ptrdiff_t)(channel * taps.channel_stride + p.first_pixel) +
                                       taps.offsets[tap]);
        for (size_t row = first; row < p.rows; row += taps.count, from += taps.channel_stride) {
            OwVecBits words;
            memcpy(&words, from, sizeof words);
            ow_vec_store(p.panel + row * LANES, permute((words & within) | padding, word_order()));
        }
    }
}

const OwTileKernels OW_ISA(ow_byte_tile_kernels) = {panel, NULL};
const OwByteKernels OW_ISA(ow_byte_kernels) = {encode_panel, gather};

#else

const OwTileKernels OW_ISA(ow_byte_tile_kernels) = {NULL, NULL};
const OwByteKernels OW_ISA(ow_byte_kernels) = {NULL, NULL};

#endif
