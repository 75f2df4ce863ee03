/* The version, errors, options and observers. */
#include "api/common.h"

#include <string.h>

const char *ow_get_version(void)
{
    return OW_VERSION;
}

void ow_string_free(char *text)
{
    g_free(text);
}

OwErrorCode ow_error_get_code(const OwError *error)
{
    return error->domain == OW_ERROR ? (OwErrorCode)error->code : OW_ERROR_IO;
}

const char *ow_error_get_message(const OwError *error)
{
    return error->message;
}

void ow_error_free(OwError *error)
{
    g_clear_error(&error);
}

/* A caller of a later version is refused before more than its `version` is read. */
_Static_assert(OW_OPTIONS_VERSION == 1,
               "an earlier version's struct is shorter: copy it only up to the offset of the first "
               "field that it lacks, which may lie in its padding");

bool ow_options_copy(void *copy, const void *given, size_t size, OwError **error)
{
    memset(copy, 0, size);
    if (!given)
        return true;
    const uint32_t version = *(const uint32_t *)given;
    if (version != OW_OPTIONS_VERSION)
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "the options have version %u, and this library knows version %d; set their "
                       "`version` to OW_OPTIONS_VERSION",
                       version, OW_OPTIONS_VERSION);
    memcpy(copy, given, size);
    return true;
}

static bool tell(const OwListener *listener, OwEventKind kind, const char *text, const char *rule)
{
    const OwEvent event = {.kind = kind, .text = text, .rule = rule};
    return !listener->observer || listener->observer(&event, listener->data);
}

bool ow_listener_begin_pass(const OwListener *listener, const char *pass, OwError **error)
{
    return tell(listener, OW_EVENT_PASS, pass, NULL) ||
           ow_fail(error, OW_ERROR_CANCELLED, "cancelled before the pass '%s'", pass);
}

bool ow_listener_observe(const OwRewriteEvent *event, void *listener)
{
    if (!((const OwListener *)listener)->observer)
        return true;
    g_autofree char *node = ow_node_describe(event->roots[0]);
    return tell(listener, OW_EVENT_REWRITE, node, event->rule->name);
}

void ow_listener_announce(const OwListener *listener, const char *path)
{
    tell(listener, OW_EVENT_FILE, path, NULL);
}

bool ow_listener_tick(const OwListener *listener)
{
    return tell(listener, OW_EVENT_TICK, "", NULL);
}

void ow_listener_note(const OwListener *listener, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    tell(listener, OW_EVENT_NOTE, text, NULL);
}

void ow_listener_note_all(const OwListener *listener, const GPtrArray *notes)
{
    for (size_t i = 0; i < notes->len; i++)
        tell(listener, OW_EVENT_NOTE, notes->pdata[i], NULL);
}
