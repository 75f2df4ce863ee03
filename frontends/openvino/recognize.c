/* Telling an OpenVINO model. */
#include "frontends/openvino/openvino.h"

#include <string.h>

/* A declaration, a comment or a DOCTYPE may come before <net, and the text may be UTF-16. */
bool ow_recognize_openvino(const OwSource *source)
{
    size_t size = 0, length = 0;
    const char *data = source->bytes ? g_bytes_get_data(source->bytes, &size) : NULL;
    char head[4096];
    for (size_t i = 0; i < MIN(size, sizeof head - 1); i++)
        if (data[i] != 0 && (length > 0 || g_ascii_isgraph(data[i])))
            head[length++] = data[i];
    head[length] = '\0';
    const char *net = head[0] == '<' ? strstr(head, "<net") : NULL;
    return net && (g_ascii_isspace(net[4]) || net[4] == '>');
}
