/* Compares the text forms of two models. Each value is defined once, so nearly all lines are
 * distinct, and the longest run of them in a common order is found in n log n. */
#include "api/common.h"
#include "ir/text.h"

#include <openwork/rules.h>

enum { CONTEXT = 2 };

static uint32_t hash_tensor(uint32_t hash, const OwView *view)
{
    const size_t size = (size_t)view->count * ow_dtype_size(view->type.dtype);
    g_autoptr(GBytes) bytes = g_bytes_new_static(size ? view->data : NULL, size);
    return ow_hash_mix(hash, g_bytes_hash(bytes));
}

/* The printer would number the values that have no name, and one new node would then change every
 * later line. A name made from what a value is computed from stays the same. */
static void name_results(OwNode *node)
{
    uint32_t hash = g_str_hash(node->op->name);
    for (size_t i = 0; i < node->n_in; i++)
        hash =
            ow_hash_mix(hash, node->in[i] && node->in[i]->name ? g_str_hash(node->in[i]->name) : 0);
    for (size_t i = 0; i < node->n_out; i++) {
        const OwTensor *constant = node->out[i]->fact.constant;
        if (node->out[i]->name)
            continue;
        hash = constant ? hash_tensor(hash, &constant->view) : ow_hash_mix(hash, i);
        g_autofree char *name = g_strdup_printf("t%05x", hash & 0xfffff);
        /* Small constants read best where they are used. */
        if (!constant || constant->view.count > OW_MAX_INTS)
            ow_value_set_name(node->out[i], name);
    }
}

static char **list_lines(const OwModel *original)
{
    g_autoptr(OwModel) model = ow_model_clone(original);
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (guint i = 0; i < nodes->len; i++)
        name_results(nodes->pdata[i]);
    g_autofree char *text =
        ow_model_to_text_full(model, OW_TEXT_ELIDE | OW_TEXT_NO_NODE_NAMES, NULL);
    return g_strsplit(g_strchomp(text), "\n", -1);
}

/* For each line of `after`, the index plus one of the same line of `before`, or 0. Lines that
 * repeat are paired in order. */
static size_t *pair_lines(char **before, char **after)
{
    g_autoptr(GHashTable) first = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree size_t *next = g_new0(size_t, g_strv_length(before) + 1);
    for (size_t i = g_strv_length(before); i > 0; i--) {
        next[i] = GPOINTER_TO_SIZE(g_hash_table_lookup(first, before[i - 1]));
        g_hash_table_insert(first, before[i - 1], GSIZE_TO_POINTER(i));
    }
    size_t *partners = g_new0(size_t, g_strv_length(after) + 1);
    for (size_t i = 0; after[i]; i++) {
        partners[i] = GPOINTER_TO_SIZE(g_hash_table_lookup(first, after[i]));
        g_hash_table_insert(first, after[i], GSIZE_TO_POINTER(next[partners[i]]));
    }
    return partners;
}

/* Zeroes all but a longest increasing subsequence. */
static void keep_increasing(size_t *partners, size_t count)
{
    /* Indices plus one: of the best last element for each length, and of each one's predecessor. */
    g_autofree size_t *tails = g_new0(size_t, count + 1);
    g_autofree size_t *previous = g_new0(size_t, count + 1);
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        size_t low = 0, high = longest;
        while (partners[i] && low < high) {
            const size_t middle = (low + high + 1) / 2;
            if (partners[tails[middle] - 1] < partners[i])
                low = middle;
            else
                high = middle - 1;
        }
        if (partners[i]) {
            previous[i] = tails[low];
            tails[low + 1] = i + 1;
            longest = MAX(longest, low + 1);
        }
    }
    for (size_t i = count, kept = tails[longest]; i > 0; i--) {
        if (i == kept)
            kept = previous[i - 1];
        else
            partners[i - 1] = 0;
    }
}

typedef struct Line {
    char sign;
    const char *text;
    size_t before, after; /* How many lines of each come earlier. */
} Line;

static GArray *merge_lines(char **before, char **after)
{
    const size_t n_before = g_strv_length(before), n_after = g_strv_length(after);
    g_autofree size_t *partners = pair_lines(before, after);
    keep_increasing(partners, n_after);
    partners[n_after] = n_before + 1;
    GArray *lines = g_array_new(false, false, sizeof(Line));
    for (size_t b = 0, a = 0, anchor = 0; anchor <= n_after; anchor++) {
        if (!partners[anchor])
            continue;
        for (; b + 1 < partners[anchor]; b++)
            g_array_append_vals(lines, &(Line){'-', before[b], b, a}, 1);
        for (; a < anchor; a++)
            g_array_append_vals(lines, &(Line){'+', after[a], b, a}, 1);
        if (anchor < n_after)
            g_array_append_vals(lines, &(Line){' ', after[anchor], b++, a++}, 1);
    }
    return lines;
}

static void append_hunk(GString *out, const Line *first, const Line *last)
{
    g_string_append_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n", first->before + 1,
                           last->before + (last->sign != '+') - first->before, first->after + 1,
                           last->after + (last->sign != '-') - first->after);
    for (const Line *line = first; line <= last; line++)
        g_string_append_printf(out, "%c%s\n", line->sign, line->text);
}

char *ow_model_diff(const OwModel *before, const OwModel *after)
{
    g_auto(GStrv) old_lines = list_lines(before);
    g_auto(GStrv) new_lines = list_lines(after);
    g_autoptr(GArray) merged = merge_lines(old_lines, new_lines);
    const Line *lines = (const Line *)merged->data;
    GString *out = g_string_new(NULL);
    for (size_t first = 0; first < merged->len; first++) {
        if (lines[first].sign == ' ')
            continue;
        size_t last = first;
        for (size_t i = first; i < merged->len && i <= last + 1 + CONTEXT + CONTEXT; i++)
            if (lines[i].sign != ' ')
                last = i;
        append_hunk(out, lines + first - MIN(first, CONTEXT),
                    lines + MIN(last + CONTEXT, merged->len - 1));
        first = last;
    }
    return g_string_free(out, false);
}
