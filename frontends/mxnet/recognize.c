/* Telling an MXNet symbol. */
#include "frontends/mxnet/mxnet.h"

/* Text whose first member is one of a symbol's, in whichever order a tool has left them. */
bool ow_recognize_mxnet(const OwSource *source)
{
    static const char *const starts[] = {
        "{\"nodes\":", "{\"arg_nodes\":", "{\"heads\":", "{\"attrs\":", "{\"node_row_ptr\":"};
    size_t size = 0, length = 0;
    const char *data = source->bytes ? g_bytes_get_data(source->bytes, &size) : NULL;
    char head[32] = "";
    for (size_t i = 0; i < MIN(size, 1024) && length + 1 < sizeof head; i++)
        if (g_ascii_isgraph(data[i]))
            head[length++] = data[i];
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(head, starts[i]))
            return true;
    return false;
}
