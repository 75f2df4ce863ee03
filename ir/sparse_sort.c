/* Making a sparse tensor from entries in any order. Time and memory follow the number of entries,
 * however large the dimensions are. */
#include "ir/sparse.h"
#include "ir/sparse_entries.h"

#include <inttypes.h>

enum { KEY_BITS = 63, MAX_BUCKET_BITS = 18, INSERTION_LIMIT = 24 };

/* An entry, and some of its coordinates packed so that they compare as one number. */
typedef struct Item {
    uint64_t key;
    int64_t entry;
} Item;

typedef struct Entries {
    const OwType *type;
    int rank;
    int64_t count;
    /* In storage order: the axis that varies slowest comes first. */
    const int64_t *axes[OW_MAX_RANK];
    int bits[OW_MAX_RANK];
    Item *sorted;    /* NULL if the entries came in order. */
    bool whole_keys; /* The keys of `sorted` hold every coordinate. */
} Entries;

static int bits_for(int64_t size)
{
    return size <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)(size - 1));
}

static void insertion_sort(Item *items, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        const Item item = items[i];
        int64_t j = i;
        for (; j > 0 && items[j - 1].key > item.key; j--)
            items[j] = items[j - 1];
        items[j] = item;
    }
}

/* Stable. `spare` has room for half of the items. */
static void merge_sort(Item *items, int64_t count, Item *spare)
{
    if (count <= INSERTION_LIMIT) {
        insertion_sort(items, count);
        return;
    }
    const int64_t half = count / 2;
    merge_sort(items, half, spare);
    merge_sort(items + half, count - half, spare);
    if (items[half - 1].key <= items[half].key)
        return;
    memcpy(spare, items, (size_t)half * sizeof *items);
    for (int64_t left = 0, right = half, to = 0; left < half; to++)
        items[to] =
            right < count && items[right].key < spare[left].key ? items[right++] : spare[left++];
}

static uint64_t pack_key(const Entries *entries, int first, int end, int64_t entry)
{
    uint64_t key = 0;
    for (int axis = first; axis < end; axis++)
        key = key << entries->bits[axis] | (uint64_t)entries->axes[axis][entry];
    return key;
}

static int64_t entry_at(const Entries *entries, int64_t place)
{
    return entries->sorted ? entries->sorted[place].entry : place;
}

/* A stable sort by the axes [first, end), whose keys have `bits` bits: a counting sort by the
 * leading ones, which leaves short runs to sort by comparing. */
static bool sort_by_axes(Entries *entries, int first, int end, int bits, OwError **error)
{
    const int64_t count = entries->count;
    const int bucket_bits = MIN(MIN(bits, MAX_BUCKET_BITS), bits_for(count / 2));
    const int shift = bits - bucket_bits;
    const int64_t n_buckets = INT64_C(1) << bucket_bits;
    g_autofree int64_t *next = g_new0(int64_t, n_buckets + 1);
    g_autofree Item *items = ow_try_alloc(count, sizeof *items, error);
    if (!items)
        return false;

    for (int64_t i = 0; i < count; i++)
        next[(pack_key(entries, first, end, i) >> shift) + 1]++;
    int64_t longest = 0;
    for (int64_t b = 0; b < n_buckets; b++) {
        longest = MAX(longest, next[b + 1]);
        next[b + 1] += next[b];
    }
    for (int64_t i = 0; i < count; i++) {
        const int64_t entry = entry_at(entries, i);
        const uint64_t key = pack_key(entries, first, end, entry);
        items[next[key >> shift]++] = (Item){key, entry};
    }

    g_autofree Item *spare = ow_try_alloc(longest / 2, sizeof *spare, error);
    if (!spare)
        return false;
    for (int64_t b = 0, start = 0; b < n_buckets; start = next[b++])
        merge_sort(items + start, next[b] - start, spare);
    g_free(entries->sorted);
    entries->sorted = g_steal_pointer(&items);
    return true;
}

static int compare_entries(const Entries *entries, int64_t a, int64_t b)
{
    for (int axis = 0; axis < entries->rank; axis++) {
        const int64_t *coords = entries->axes[axis];
        if (coords[a] != coords[b])
            return coords[a] < coords[b] ? -1 : 1;
    }
    return 0;
}

static bool is_sorted(const Entries *entries)
{
    for (int64_t i = 1; i < entries->count; i++)
        if (compare_entries(entries, i - 1, i) > 0)
            return false;
    return true;
}

/* Takes as many axes at a time as fit one key, the fastest first. */
static bool sort_entries(Entries *entries, OwError **error)
{
    if (is_sorted(entries))
        return true;
    for (int end = entries->rank, first = end; end > 0; end = first) {
        int bits = 0;
        while (first > 0 && bits + entries->bits[first - 1] <= KEY_BITS)
            bits += entries->bits[--first];
        if (!sort_by_axes(entries, first, end, bits, error))
            return false;
        entries->whole_keys = first == 0 && end == entries->rank;
    }
    return true;
}

/* Whether the entry at this place of the sorted order has the coordinates of the one before. */
static bool repeats(const Entries *entries, int64_t place)
{
    if (entries->whole_keys)
        return entries->sorted[place].key == entries->sorted[place - 1].key;
    return compare_entries(entries, entry_at(entries, place), entry_at(entries, place - 1)) == 0;
}

/* Unpacking a key is much faster than reading the axes out of order. */
static void get_coords(const Entries *entries, int64_t place, int64_t *at)
{
    if (!entries->whole_keys) {
        for (int axis = 0; axis < entries->rank; axis++)
            at[axis] = entries->axes[axis][entry_at(entries, place)];
        return;
    }
    uint64_t key = entries->sorted[place].key;
    for (int axis = entries->rank - 1; axis >= 0; axis--) {
        at[axis] = (int64_t)(key & ((UINT64_C(1) << entries->bits[axis]) - 1));
        key >>= entries->bits[axis];
    }
}

static void add_values(const Entries *entries, int64_t first, int64_t end, const void *values,
                       OwView *out, int64_t to)
{
    const OwDtype dtype = out->type.dtype;
    if (ow_dtype_is_float(dtype)) {
        double sum = 0;
        for (int64_t i = first; i < end; i++)
            sum += ow_load_float(dtype, values, entry_at(entries, i));
        ow_store_float(dtype, out->data, to, sum);
    } else {
        uint64_t sum = 0;
        for (int64_t i = first; i < end; i++)
            sum += (uint64_t)ow_load_int(dtype, values, entry_at(entries, i));
        ow_store_int(dtype, out->data, to, (int64_t)sum);
    }
}

/* Records the coordinates of entry `to`. `*lines` counts the elements of `indptr` that are set. */
static void write_coords(OwView *out, int64_t to, const int64_t *at, int64_t *lines)
{
    const OwType *type = &out->type;
    if (type->format == OW_COO) {
        for (int axis = 0; axis < type->rank; axis++)
            ow_index_set(out->indices, axis * out->count + to, at[axis]);
        return;
    }
    int64_t line = 0;
    for (int axis = 0; axis < type->rank - 2; axis++)
        line = line * type->dims[axis] + at[axis];
    line = line * type->dims[ow_sparse_major_axis(type)] + at[type->rank - 2];
    while (*lines <= line)
        ow_index_set(out->indptr, (*lines)++, to);
    ow_index_set(out->indices, to, at[type->rank - 1]);
}

static void write_entries(const Entries *entries, const void *values, bool add, OwView *out)
{
    const size_t size = ow_dtype_size(out->type.dtype);
    int64_t lines = 0, at[OW_MAX_RANK] = {0};
    for (int64_t first = 0, end = 0, to = 0; first < entries->count; first = end, to++) {
        for (end++; end < entries->count && repeats(entries, end);)
            end++;
        get_coords(entries, first, at);
        write_coords(out, to, at, &lines);
        if (add && end - first > 1)
            add_values(entries, first, end, values, out, to);
        else
            ow_copy_element(out->data, to, values, entry_at(entries, end - 1), size);
    }
    for (const int64_t length = ow_view_indptr_length(out); lines < length; lines++)
        ow_index_set(out->indptr, lines, out->count);
}

static bool write_sorted(const Entries *entries, const void *values, OwDuplicates duplicates,
                         OwSink *sink, OwError **error)
{
    int64_t distinct = entries->count;
    for (int64_t i = 1; i < entries->count; i++) {
        if (!repeats(entries, i))
            continue;
        if (duplicates == OW_DUPLICATES_ERROR)
            return ow_fail(error, OW_ERROR_FORMAT,
                           "entry %" PRId64 " is a duplicate of entry %" PRId64
                           "; give each position once",
                           entry_at(entries, i), entry_at(entries, i - 1));
        distinct--;
    }
    OwView *out = sink->open(sink, entries->type, distinct, error);
    if (out)
        write_entries(entries, values, duplicates == OW_DUPLICATES_ADD, out);
    return out != NULL;
}

static bool check_range(const OwType *type, int64_t count, const int64_t *const *axes,
                        OwError **error)
{
    for (int axis = 0; axis < type->rank; axis++)
        for (int64_t i = 0; i < count; i++)
            if (axes[axis][i] < 0 || axes[axis][i] >= type->dims[axis])
                return ow_fail(error, OW_ERROR_FORMAT,
                               "entry %" PRId64 " has the index %" PRId64
                               ", which is out of range for axis %d, of size %" PRId64,
                               i, axes[axis][i], axis, type->dims[axis]);
    return true;
}

static bool build_blocks(const OwType *type, int64_t count, const int64_t *const *axes,
                         const void *values, OwDuplicates duplicates, OwSink *sink, OwError **error)
{
    OwType by_rows = *type;
    by_rows.format = OW_CSR;
    by_rows.block[0] = by_rows.block[1] = 0;
    g_autoptr(OwTensor) csr = NULL;
    OwSink to_csr = ow_sink_of_tensor(&csr);
    return ow_sparse_build(&by_rows, count, axes, values, duplicates, &to_csr, error) &&
           ow_sparse_convert(&csr->view, type, sink, error);
}

bool ow_sparse_build(const OwType *type, int64_t count, const int64_t *const *axes,
                     const void *values, OwDuplicates duplicates, OwSink *sink, OwError **error)
{
    if (!ow_sparse_check_type(type, error))
        return false;
    if (type->format == OW_BSR)
        return build_blocks(type, count, axes, values, duplicates, sink, error);
    if (!check_range(type, count, axes, error))
        return false;

    Entries entries = {.type = type, .rank = type->rank, .count = count};
    for (int i = 0; i < entries.rank; i++) {
        const bool swapped = type->format == OW_CSC && i >= type->rank - 2;
        const int axis = swapped ? 2 * type->rank - 3 - i : i;
        entries.axes[i] = axes[axis];
        entries.bits[i] = bits_for(type->dims[axis]);
    }
    const bool built =
        sort_entries(&entries, error) && write_sorted(&entries, values, duplicates, sink, error);
    g_free(entries.sorted);
    return built;
}

OwTensor *ow_sparse_new_from_coo(const OwType *type, int64_t count, const int64_t *coords,
                                 const void *values, OwDuplicates duplicates, OwError **error)
{
    const int64_t *axes[OW_MAX_RANK] = {0};
    for (int axis = 0; axis < OW_MAX_RANK; axis++)
        axes[axis] = axis < type->rank && count > 0 ? coords + axis * count : coords;
    OwTensor *tensor = NULL;
    OwSink sink = ow_sink_of_tensor(&tensor);
    ow_sparse_build(type, count, axes, values, duplicates, &sink, error);
    return tensor;
}
