/* Building the JSON that the public functions return. */
#include "api/common.h"

#include <math.h>

json_object *ow_json_take(json_object *object, const char *key, json_object *value)
{
    if (key)
        json_object_object_add(object, key, value);
    else
        json_object_array_add(object, value);
    return value;
}

json_object *ow_json_add_object(json_object *object, const char *key)
{
    return ow_json_take(object, key, json_object_new_object());
}

json_object *ow_json_add_array(json_object *object, const char *key)
{
    return ow_json_take(object, key, json_object_new_array());
}

void ow_json_add_text(json_object *object, const char *key, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    ow_json_take(object, key, valid ? json_object_new_string(valid) : NULL);
}

void ow_json_take_text(json_object *object, const char *key, char *text)
{
    ow_json_add_text(object, key, text);
    g_free(text);
}

void ow_json_add_int(json_object *object, const char *key, int64_t number)
{
    ow_json_take(object, key, json_object_new_int64(number));
}

void ow_json_add_number(json_object *object, const char *key, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.15g", number);
    ow_json_take(object, key, isfinite(number) ? json_object_new_double_s(number, text) : NULL);
}

void ow_json_add_bool(json_object *object, const char *key, bool flag)
{
    ow_json_take(object, key, json_object_new_boolean(flag));
}

const char *ow_json_get_text(json_object *object, const char *key)
{
    json_object *member = json_object_object_get(object, key);
    return member ? json_object_get_string(member) : "";
}

char *ow_json_to_string(json_object *object)
{
    return g_strdup(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
}

OwCounts *ow_counts_new(void)
{
    return g_tree_new((GCompareFunc)g_strcmp0);
}

void ow_counts_add(OwCounts *counts, const char *name)
{
    const size_t count = GPOINTER_TO_SIZE(g_tree_lookup(counts, name));
    g_tree_insert(counts, (char *)name, GSIZE_TO_POINTER(count + 1));
}

json_object *ow_json_add_counts(json_object *object, const char *key, OwCounts *counts)
{
    json_object *rows = ow_json_add_array(object, key);
    for (GTreeNode *node = g_tree_node_first(counts); node; node = g_tree_node_next(node)) {
        json_object *row = ow_json_add_object(rows, NULL);
        ow_json_add_text(row, "name", g_tree_node_key(node));
        ow_json_add_int(row, "count", (int64_t)GPOINTER_TO_SIZE(g_tree_node_value(node)));
    }
    return rows;
}
