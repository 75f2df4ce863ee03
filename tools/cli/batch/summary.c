/* Summaries as JSON: writing, reading and merging them. */
#include "summary.h"

#include "row.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

Summary *summary_new(Shard shard, const char *batch)
{
    Summary *summary = g_new(Summary, 1);
    *summary = (Summary){g_ptr_array_new_with_free_func(g_free), shard, g_strdup(batch)};
    return summary;
}

void summary_free(Summary *summary)
{
    g_ptr_array_unref(summary->rows);
    g_free(summary->batch);
    g_free(summary);
}

json_object *summary_parse_row(const Summary *summary, size_t index)
{
    return json_tokener_parse(summary->rows->pdata[index]);
}

json_object *summary_count(const Summary *summary)
{
    static const char *const statuses[] = {"done", "differs", "failed"};
    size_t with_status[G_N_ELEMENTS(statuses)] = {0}, regressed = 0;
    for (size_t i = 0; i < summary->rows->len; i++) {
        g_autoptr(json_object) row = summary_parse_row(summary, i);
        for (size_t k = 0; k < G_N_ELEMENTS(statuses); k++)
            with_status[k] += row_has_status(row, statuses[k]);
        regressed += get_length(row, "regressions") > 0;
    }
    json_object *counts = json_object_new_object();
    for (size_t k = 0; k < G_N_ELEMENTS(statuses); k++)
        set_number(counts, statuses[k], (double)with_status[k]);
    set_number(counts, "regressed", (double)regressed);
    return counts;
}

/* Writing */

/* A row to a line, for diff and grep. */
static void write_json(const Summary *summary, FILE *file)
{
    g_autoptr(json_object) counts = summary_count(summary);
    fprintf(file, "{\"version\":\"%s\",\n", ow_get_version());
    if (summary->batch)
        fprintf(file, "\"shard\":{\"index\":%u,\"count\":%u,\"batch\":\"%s\"},\n",
                summary->shard.index, summary->shard.count, summary->batch);
    fprintf(file, "\"counts\":%s,\n\"models\":[", to_json_line(counts));
    for (size_t i = 0; i < summary->rows->len; i++)
        fprintf(file, "%s\n%s", i ? "," : "", (const char *)summary->rows->pdata[i]);
    fputs("\n]}\n", file);
}

static bool write_draft(const Summary *summary, void (*write)(const Summary *, FILE *),
                        const Folder *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder->work, name, NULL);
    FILE *file = fopen(path, "we");
    if (file)
        write(summary, file);
    const bool written =
        file && fflush(file) == 0 && !ferror(file) && (fsync(fileno(file)) == 0 || errno == EINVAL);
    return (file && fclose(file) == 0 && written) ||
           fail(error, STATUS_FAILED, "%s/%s: cannot write: %s", folder->path, name,
                g_strerror(errno));
}

char *summary_make_name(const Summary *summary)
{
    if (!summary->batch)
        return g_strdup("summary.json");
    return g_strdup_printf("summary-%u-of-%u.json", summary->shard.index, summary->shard.count);
}

void summary_remove(const Summary *summary, const Folder *folder)
{
    g_autofree char *name = summary_make_name(summary);
    g_autofree char *path = g_build_filename(folder->path, name, NULL);
    unlink(path);
}

bool summary_save(const Summary *summary, const Folder *folder, GError **error)
{
    g_autofree char *json_name = summary_make_name(summary);
    const struct {
        const char *name;
        void (*write)(const Summary *, FILE *);
    } files[] = {{json_name, write_json},
                 {"summary.csv", summary_write_csv},
                 {"index.html", summary_write_index}};
    const size_t count = summary->batch ? 1 : G_N_ELEMENTS(files);
    for (size_t i = 0; i < count; i++) {
        if (!write_draft(summary, files[i].write, folder, files[i].name, error))
            return false;
    }
    for (size_t i = count; i-- > 0;) {
        if (!folder_publish(folder, folder->work, files[i].name, error))
            return false;
    }
    return true;
}

/* Reading */

static Summary *summary_new_from_json(json_object *root)
{
    json_object *shard = get(root, "shard");
    const double index = shard ? get_number(shard, "index") : 1;
    const double count = shard ? get_number(shard, "count") : 1;
    if (!get(root, "counts") || !json_object_is_type(get(root, "models"), json_type_array) ||
        !(1 <= index && index <= count && count <= MAX_SHARDS))
        return NULL;
    g_autoptr(Summary) summary = summary_new((Shard){(unsigned)index, (unsigned)count},
                                             shard ? get_text(shard, "batch") : NULL);
    for (size_t i = 0; i < get_length(root, "models"); i++) {
        json_object *row = get_item(root, "models", i);
        if (!row_is_valid(row))
            return NULL;
        g_ptr_array_add(summary->rows, g_utf8_make_valid(to_json_line(row), -1));
    }
    return g_steal_pointer(&summary);
}

Summary *summary_new_from_file(const char *path, GError **error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        g_set_error(error, CLI_ERROR, STATUS_FAILED, "%s: cannot read: %s", path,
                    g_strerror(errno));
        return NULL;
    }
    g_autoptr(json_object) root = json_object_from_fd(file);
    close(file);
    Summary *summary = summary_new_from_json(root);
    if (!summary)
        g_set_error(error, CLI_ERROR, STATUS_FAILED,
                    "%s: this is not a summary that 'openwork batch' wrote, or it is damaged",
                    path);
    return summary;
}

/* Merging */

static int compare_indices(const void *a, const void *b)
{
    return (int)(*(Summary *const *)a)->shard.index - (int)(*(Summary *const *)b)->shard.index;
}

static bool read_shards(char **paths, GPtrArray *shards, GError **error)
{
    for (char **path = paths; *path; path++) {
        Summary *shard = summary_new_from_file(*path, error);
        if (!shard)
            return false;
        g_ptr_array_add(shards, shard);
        const Summary *first = shards->pdata[0];
        if (!shard->batch)
            return fail(error, STATUS_FAILED, "%s: this is not the summary of a shard", *path);
        if (!g_str_equal(shard->batch, first->batch) || shard->shard.count != first->shard.count)
            return fail(error, STATUS_FAILED,
                        "%s and %s are of different batches; give each shard the same models, "
                        "options, N and version of openwork",
                        paths[0], *path);
    }
    g_ptr_array_sort(shards, compare_indices);
    return true;
}

static bool check_all_there(const GPtrArray *shards, GError **error)
{
    const unsigned count = ((const Summary *)shards->pdata[0])->shard.count;
    for (unsigned i = 0; i < MAX(count, shards->len); i++) {
        const unsigned index =
            i < shards->len ? ((const Summary *)shards->pdata[i])->shard.index : G_MAXUINT;
        if (index <= i)
            return fail(error, STATUS_FAILED, "shard %u of %u is given twice", index, count);
        if (index > i + 1)
            return fail(error, STATUS_FAILED, "shard %u of %u is missing; run --shard %u/%u", i + 1,
                        count, i + 1, count);
    }
    return true;
}

/* The jobs were dealt out in turn, so taking them up in turn restores their order. */
Summary *summary_new_merged(char **paths, GError **error)
{
    g_autoptr(GPtrArray) shards = g_ptr_array_new_with_free_func((GDestroyNotify)summary_free);
    if (!read_shards(paths, shards, error) || !check_all_there(shards, error))
        return NULL;
    size_t rounds = 0;
    for (size_t i = 0; i < shards->len; i++)
        rounds = MAX(rounds, ((const Summary *)shards->pdata[i])->rows->len);
    Summary *merged = summary_new((Shard){1, 1}, NULL);
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < shards->len; i++) {
            GPtrArray *rows = ((Summary *)shards->pdata[i])->rows;
            if (round < rows->len)
                g_ptr_array_add(merged->rows, g_steal_pointer(&rows->pdata[round]));
        }
    }
    return merged;
}
