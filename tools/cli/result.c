/* Building and reading a command's result. */
#include "cli.h"

json_object *get(json_object *object, const char *key)
{
    return object ? json_object_object_get(object, key) : NULL;
}

const char *get_text(json_object *object, const char *key)
{
    json_object *text = get(object, key);
    return text ? json_object_get_string(text) : "";
}

double get_number(json_object *object, const char *key)
{
    return json_object_get_double(get(object, key));
}

bool get_flag(json_object *object, const char *key)
{
    return json_object_get_boolean(get(object, key));
}

size_t get_length(json_object *object, const char *key)
{
    json_object *array = get(object, key);
    return array ? json_object_array_length(array) : 0;
}

json_object *get_item(json_object *object, const char *key, size_t index)
{
    return json_object_array_get_idx(get(object, key), index);
}

json_object *set(json_object *object, const char *key, json_object *value)
{
    json_object_object_add(object, key, value);
    return value;
}

void set_text(json_object *object, const char *key, const char *text)
{
    set(object, key, text ? json_object_new_string(text) : NULL);
}

void set_number(json_object *object, const char *key, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.12g", number);
    set(object, key, json_object_new_double_s(number, text));
}

void set_flag(json_object *object, const char *key, bool flag)
{
    set(object, key, json_object_new_boolean(flag));
}

json_object *take_json(char *text)
{
    json_object *object = json_tokener_parse(text);
    ow_string_free(text);
    return object;
}

void take_members(json_object *object, char *text)
{
    g_autoptr(json_object) source = take_json(text);
    json_object_iter member;
    json_object_object_foreachC(source, member)
    {
        set(object, member.key, json_object_get(member.val));
    }
}
