/* A checkpoint: an index, which is a LevelDB table, and the shards that hold the tensors. */
#include "frontends/tensorflow/reader.h"

#include "frontends/beside.h"
#include "ir/claims.h"

#include <snappy-c.h>
#include <string.h>

enum { BLOCK_PLAIN = 0, BLOCK_SNAPPY = 1 };
/* Compression, shared prefixes and repeated blocks let an index unfold to any size. */
enum { MOST_GROWTH = 256 };

struct TfBundle {
    const OwSource *source;
    char *prefix;
    char *model; /* For ow_read_beside_model. */
    GBytes *index;
    GHashTable *entries; /* From GBytes to GBytes. */
    GHashTable *shards;  /* From paths to GBytes. */
    OwSharing sharing;   /* Of the shards. */
    uint64_t budget;
};

#define VARINT OW_FIELD_VARINT
static const OwSchema header_schema = {"the checkpoint's header",
                                       {[HEADER_SHARDS] = VARINT, [HEADER_BIG_ENDIAN] = VARINT}};
static const OwSchema stored_schema = {"a variable's entry",
                                       {[STORED_DTYPE] = VARINT,
                                        [STORED_SHAPE] = OW_FIELD_BYTES,
                                        [STORED_SHARD] = VARINT,
                                        [STORED_OFFSET] = VARINT,
                                        [STORED_SIZE] = VARINT,
                                        [STORED_SLICES] = OW_FIELD_BYTES}};

void ow_tf_bundle_free(TfBundle *bundle)
{
    if (!bundle)
        return;
    g_free(bundle->prefix);
    g_free(bundle->model);
    g_bytes_unref(bundle->index);
    g_hash_table_unref(bundle->entries);
    g_hash_table_unref(bundle->shards);
    g_free(bundle);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TfBundle, ow_tf_bundle_free)

static bool fail_damaged(OwError **error)
{
    return ow_fail(error, OW_ERROR_FORMAT, "the index is damaged; fetch or export the model again");
}

static bool spend(TfBundle *bundle, uint64_t bytes, OwError **error)
{
    if (bytes > bundle->budget)
        return fail_damaged(error);
    bundle->budget -= bytes;
    return true;
}

static GBytes *uncompress(TfBundle *bundle, OwReader packed, OwError **error)
{
    size_t size = SIZE_MAX;
    snappy_uncompressed_length((const char *)packed.at, packed.left, &size);
    g_autofree char *data = spend(bundle, size, error) ? ow_try_alloc(size, 1, error) : NULL;
    if (!data ||
        (snappy_uncompress((const char *)packed.at, packed.left, data, &size) != SNAPPY_OK &&
         !fail_damaged(error)))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

/* Moves `handle` past a block's offset and size. */
static GBytes *read_block(TfBundle *bundle, OwReader *handle, OwError **error)
{
    OwReader file = ow_reader_of(bundle->index), block;
    uint64_t offset = 0, size = 0, compression = 0;
    if (!ow_reader_varint(handle, "a block's offset", &offset, error) ||
        !ow_reader_varint(handle, "a block's size", &size, error) ||
        !ow_reader_slice(&file, "what precedes a block", offset, 1, &block, error) ||
        !ow_reader_slice(&file, "a block", size, 1, &block, error) ||
        !ow_reader_uint(&file, "a block's compression", 1, &compression, error) ||
        !spend(bundle, size, error))
        return NULL;
    if (compression == BLOCK_SNAPPY)
        return uncompress(bundle, block, error);
    return compression == BLOCK_PLAIN || fail_damaged(error)
               ? ow_reader_to_bytes(&block, bundle->index)
               : NULL;
}

/* The entries come before the restart offsets, whose count ends the block. */
static bool open_entries(GBytes *block, OwReader *entries, OwError **error)
{
    OwReader rest = ow_reader_of(block);
    uint64_t n_restarts = 0;
    if (rest.left < 4 || !ow_reader_slice(&rest, "", rest.left - 4, 1, entries, NULL) ||
        !ow_reader_uint(&rest, "", 4, &n_restarts, NULL) || n_restarts > entries->left / 4)
        return fail_damaged(error);
    entries->left -= n_restarts * 4;
    return true;
}

/* `key` comes as the one before, whose start an entry shares. */
static bool read_entry(OwReader *entries, GByteArray *key, OwReader *value, OwError **error)
{
    uint64_t shared = 0, added = 0, size = 0;
    OwReader more;
    if (!ow_reader_varint(entries, "", &shared, NULL) ||
        !ow_reader_varint(entries, "", &added, NULL) ||
        !ow_reader_varint(entries, "", &size, NULL) ||
        !ow_reader_slice(entries, "", added, 1, &more, NULL) ||
        !ow_reader_slice(entries, "", size, 1, value, NULL) || shared > key->len ||
        shared + added > G_MAXUINT16)
        return fail_damaged(error);
    g_byte_array_set_size(key, (guint)shared);
    g_byte_array_append(key, more.at, (guint)more.left);
    return true;
}

/* The values of the top block are the handles of those that hold the entries. */
static bool read_table(TfBundle *bundle, OwReader handle, bool top, OwError **error)
{
    g_autoptr(GBytes) block = read_block(bundle, &handle, error);
    g_autoptr(GByteArray) key = g_byte_array_new();
    OwReader entries, value;
    if (!block || !open_entries(block, &entries, error))
        return false;
    while (entries.left > 0) {
        if (!read_entry(&entries, key, &value, error) || !spend(bundle, key->len, error) ||
            (top && !read_table(bundle, value, false, error)))
            return false;
        if (!top)
            g_hash_table_insert(bundle->entries, g_bytes_new(key->data, key->len),
                                ow_reader_to_bytes(&value, block));
    }
    return true;
}

static bool read_index(TfBundle *bundle, OwError **error)
{
    OwReader footer = ow_reader_of(bundle->index), blocks;
    uint64_t skipped = 0;
    bundle->budget = (uint64_t)footer.left * MOST_GROWTH;
    if (!ow_tf_is_bundle_index(bundle->index))
        return fail_damaged(error);
    return ow_reader_slice(&footer, "the blocks", footer.left - TF_FOOTER_SIZE, 1, &blocks,
                           error) &&
           ow_reader_varint(&footer, "the footer", &skipped, error) &&
           ow_reader_varint(&footer, "the footer", &skipped, error) &&
           read_table(bundle, footer, true, error);
}

static GBytes *read_part(const OwSource *source, const char *model, const char *path,
                         OwError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_set_error(error, OW_ERROR, OW_ERROR_IO,
                    "%s is missing; a SavedModel needs its whole folder, with the variables", path);
        return NULL;
    }
    g_autoptr(GBytes) bytes = ow_read_beside_model(source, model, path, error);
    if (!bytes || !ow_is_lfs_pointer(bytes))
        return g_steal_pointer(&bytes);
    g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                "%s is a Git LFS pointer; fetch the variables with `git lfs pull`", path);
    return NULL;
}

static char *find_model(const OwSource *source)
{
    if (source->weights)
        return NULL;
    return source->bytes ? g_strdup(source->path) : ow_tf_find_saved_model(source->path);
}

TfBundle *ow_tf_bundle_new(const OwSource *source, const char *prefix, OwError **error)
{
    const GDestroyNotify unref = (GDestroyNotify)g_bytes_unref;
    g_autofree char *path = g_strconcat(prefix, ".index", NULL);
    char *model = find_model(source);
    g_autoptr(TfBundle) bundle = g_new(TfBundle, 1);
    *bundle =
        (TfBundle){.source = source,
                   .prefix = g_strdup(prefix),
                   .model = model,
                   .index = read_part(source, model, path, error),
                   .entries = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, unref, unref),
                   .shards = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, unref)};
    if (!bundle->index)
        return NULL;
    if (read_index(bundle, error))
        return g_steal_pointer(&bundle);
    g_prefix_error(error, "%s: ", path);
    return NULL;
}

static bool open_entry(const TfBundle *bundle, const void *key, size_t length,
                       const OwSchema *schema, OwMessage *entry, OwError **error)
{
    g_autoptr(GBytes) wanted = g_bytes_new_static(key, length);
    GBytes *found = g_hash_table_lookup(bundle->entries, wanted);
    if (!found)
        return ow_fail(error, OW_ERROR_MODEL,
                       "%s.index lacks it; the variables may be another model's", bundle->prefix);
    return ow_message_open(entry, schema, ow_reader_of(found), error);
}

/* A number that sorts as its bytes do: as many leading ones as it has bytes. */
static void append_ordered(GString *key, int64_t number)
{
    int size = 1;
    while (size < 8 && number >> (7 * size - 1) > 0)
        size++;
    const uint64_t bits = (uint64_t)number ^ (((UINT64_C(1) << size) - 1) << (7 * size));
    for (int i = size; i-- > 0;)
        g_string_append_c(key, (char)(bits >> (8 * i)));
}

/* The key of a part of a partitioned variable. `slice` is the whole's sizes, and then for each axis
 * "start,length" or "-" for all of it: "10 4 0,5:-". */
static GString *key_of_slice(const char *name, const char *slice)
{
    const char *last = strrchr(slice, ' ');
    g_auto(GStrv) extents = g_strsplit(last ? last + 1 : slice, ":", OW_MAX_RANK);
    GString *key = g_string_new_len("", 1);
    g_string_append(key, name);
    g_string_append_len(key, (char[]){0, 1, 1, (char)g_strv_length(extents)}, 4);
    for (char **extent = extents; *extent; extent++) {
        const char *comma = strchr(*extent, ',');
        append_ordered(key, comma ? g_ascii_strtoll(*extent, NULL, 10) : 0);
        append_ordered(key, comma ? g_ascii_strtoll(comma + 1, NULL, 10) : -1);
    }
    return key;
}

static GBytes *read_data(TfBundle *bundle, const OwMessage *entry, OwError **error)
{
    OwMessage header;
    if (!open_entry(bundle, "", 0, &header_schema, &header, error))
        return NULL;
    if (header.fields[HEADER_BIG_ENDIAN].number) {
        g_set_error(error, OW_ERROR, OW_ERROR_UNSUPPORTED, "the checkpoint is big-endian");
        return NULL;
    }
    g_autofree char *path =
        g_strdup_printf("%s.data-%05" G_GUINT64_FORMAT "-of-%05" G_GUINT64_FORMAT, bundle->prefix,
                        entry->fields[STORED_SHARD].number, header.fields[HEADER_SHARDS].number);
    GBytes *shard = g_hash_table_lookup(bundle->shards, path);
    if (!shard && (shard = read_part(bundle->source, bundle->model, path, error))) {
        g_hash_table_insert(bundle->shards, g_strdup(path), shard);
        bundle->sharing.held += g_bytes_get_size(shard);
    }
    if (!shard)
        return NULL;
    const uint64_t offset = entry->fields[STORED_OFFSET].number;
    const uint64_t size = entry->fields[STORED_SIZE].number, held = g_bytes_get_size(shard);
    if (offset <= held && size <= held - offset)
        return ow_check_shared_claim(&bundle->sharing, size, error)
                   ? g_bytes_new_from_bytes(shard, offset, size)
                   : NULL;
    g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                "it has %" G_GUINT64_FORMAT " bytes at offset %" G_GUINT64_FORMAT
                ", but %s has only %" G_GUINT64_FORMAT "; fetch or export the model again",
                size, offset, path, held);
    return NULL;
}

static bool read_tensor(TfBundle *bundle, const char *key, const char *slice, OwTensor **tensor,
                        OwError **error)
{
    OwMessage entry;
    if (!open_entry(bundle, key, strlen(key), &stored_schema, &entry, error))
        return false;
    g_autoptr(GString) part = entry.fields[STORED_SLICES].count ? key_of_slice(key, slice) : NULL;
    if (part && !open_entry(bundle, part->str, part->len, &stored_schema, &entry, error))
        return false;
    OwType type = {.dtype = ow_tf_dtype(entry.fields[STORED_DTYPE].number)};
    if (type.dtype == OW_DTYPE_UNKNOWN)
        return true;
    if (!ow_tf_read_shape(entry.fields[STORED_SHAPE].bytes, &type, error))
        return false;
    if (ow_type_count(&type) < 0)
        return fail_damaged(error);
    g_autoptr(GBytes) data = read_data(bundle, &entry, error);
    *tensor = data ? ow_tensor_new_from_bytes(&type, data, error) : NULL;
    return *tensor != NULL;
}

bool ow_tf_bundle_read(TfBundle *bundle, const char *key, const char *slice, OwTensor **tensor,
                       OwError **error)
{
    if (read_tensor(bundle, key, slice, tensor, error))
        return true;
    g_prefix_error(error, "the stored '%s': ", key);
    return false;
}
