/* The pictures of the HTML report: sparsity patterns as PNG, and the graph as SVG. */
#include "api/html/html.h"
#include "exporters/export.h"
#include "ir/sparse.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

enum { SIDE = 48, CORNER = 16, MAX_DRAWN_NODES = 3000, MAX_DOT_SECONDS = 30 };

/* A weight as a matrix of its first axis by the others, and its nonzeros counted in cells. */
typedef struct Grid {
    double rows, columns; /* Of the part that is shown. */
    int height, width;
    double counts[SIDE][SIDE];
} Grid;

static void mark(Grid *grid, double row, double column)
{
    if (row < grid->rows && column < grid->columns)
        grid->counts[MIN((int)(row * grid->height / grid->rows), SIDE - 1)]
                    [MIN((int)(column * grid->width / grid->columns), SIDE - 1)]++;
}

static void count_dense(Grid *grid, const OwView *view, int64_t columns)
{
    for (int64_t row = 0; (double)row < grid->rows; row++) {
        for (int64_t column = 0; (double)column < grid->columns; column++) {
            if (ow_load_float(view->type.dtype, view->data, row * columns + column) != 0)
                mark(grid, (double)row, (double)column);
        }
    }
}

static bool count_sparse(Grid *grid, const OwView *view)
{
    g_autofree int64_t *coords = ow_try_alloc(view->count, view->type.rank * sizeof *coords, NULL);
    if (!coords)
        return false;
    ow_sparse_get_coords(view, coords);
    for (int64_t i = 0; i < view->count; i++) {
        double column = 0;
        for (int axis = 1; axis < view->type.rank; axis++)
            column =
                column * (double)view->type.dims[axis] + (double)coords[axis * view->count + i];
        if (ow_load_float(view->type.dtype, view->data, i) != 0)
            mark(grid, (double)coords[i], column);
    }
    return true;
}

static void append_chunk(GByteArray *png, const char *kind, const void *data, size_t size)
{
    const guint32 length = g_htonl((guint32)size);
    g_byte_array_append(png, (const guint8 *)&length, sizeof length);
    const guint start = png->len;
    g_byte_array_append(png, (const guint8 *)kind, 4);
    g_byte_array_append(png, data, (guint)size);
    const guint32 sum = (guint32)crc32(0, png->data + start, png->len - start);
    const guint32 stored = g_htonl(sum);
    g_byte_array_append(png, (const guint8 *)&stored, sizeof stored);
}

/* How many of `size` indices fall into one of `cells`. */
static double span(int cell, int cells, double size)
{
    return ceil((cell + 1) * size / cells) - ceil(cell * size / cells);
}

/* From white to blue. The root keeps a few entries in a large cell visible. */
static char *encode(const Grid *grid)
{
    static const guint8 ink[] = {0x14, 0x4f, 0x8a};
    guint8 pixels[SIDE * (1 + 3 * SIDE)], packed[2 * sizeof pixels], *at = pixels;
    for (int y = 0; y < grid->height; y++) {
        *at++ = 0; /* No filter. */
        for (int x = 0; x < grid->width; x++) {
            const double density = grid->counts[y][x] / span(y, grid->height, grid->rows) /
                                   span(x, grid->width, grid->columns);
            const double shade = density > 0 ? CLAMP(round(16 * sqrt(density)), 2, 16) / 16 : 0;
            for (int channel = 0; channel < 3; channel++)
                *at++ = (guint8)(255 - shade * (255 - ink[channel]));
        }
    }
    uLongf size = sizeof packed;
    if (compress(packed, &size, pixels, at - pixels) != Z_OK)
        return NULL;
    /* The sizes, 8 bits a channel, and RGB. */
    const guint8 header[13] = {[3] = (guint8)grid->width, [7] = (guint8)grid->height, 8, 2};
    g_autoptr(GByteArray) png = g_byte_array_new();
    g_byte_array_append(png, (const guint8 *)"\x89PNG\r\n\x1a\n", 8);
    append_chunk(png, "IHDR", header, sizeof header);
    append_chunk(png, "IDAT", packed, size);
    append_chunk(png, "IEND", "", 0);
    g_autofree char *text = g_base64_encode(png->data, png->len);
    return g_strconcat("data:image/png;base64,", text, NULL);
}

char *ow_draw_pattern(OwTensor *weight, bool corner)
{
    const OwType *type = &weight->view.type;
    double columns = 1;
    for (int axis = 1; axis < type->rank; axis++)
        columns *= (double)type->dims[axis];
    if (type->dims[0] == 0 || columns == 0)
        return NULL;
    g_autofree Grid *grid = g_new0(Grid, 1);
    grid->rows = corner ? MIN((double)type->dims[0], CORNER) : (double)type->dims[0];
    grid->columns = corner ? MIN(columns, CORNER) : columns;
    grid->height = (int)MIN(grid->rows, SIDE);
    grid->width = (int)MIN(grid->columns, SIDE);
    if (!ow_type_is_sparse(type))
        count_dense(grid, &weight->view, (int64_t)columns);
    else if (!count_sparse(grid, &weight->view))
        return NULL;
    return encode(grid);
}

static void prepare_child(void *input)
{
    dup2(*(const int *)input, STDIN_FILENO);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_DOT_SECONDS, MAX_DOT_SECONDS});
}

static char *run_dot(const char *program, int input, OwError **error)
{
    const char *arguments[] = {program, "-Tsvg", "-Gnslimit=4", "-Gbgcolor=transparent", NULL};
    g_autofree char *output = NULL;
    /* The output tells of success: a process that ignores SIGCHLD gets no status. */
    if (!g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_STDERR_TO_DEV_NULL, prepare_child,
                      &input, &output, NULL, NULL, error))
        return NULL;
    const char *svg = strstr(output, "</svg>") ? strstr(output, "<svg") : NULL;
    if (!svg)
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT,
                    "Graphviz failed, or took more than %d seconds", MAX_DOT_SECONDS);
    return g_strdup(svg);
}

/* A file without a name, which nothing can leave behind. -1 on failure, with errno set. */
static int open_text(const char *text)
{
    const int file = memfd_create("openwork.dot", MFD_CLOEXEC);
    const size_t length = strlen(text);
    if (file < 0 || pwrite(file, text, length, 0) == (ssize_t)length)
        return file;
    close(file);
    errno = ENOMEM;
    return -1;
}

char *ow_draw_graph(const OwModel *model, OwError **error)
{
    g_autofree char *program = g_find_program_in_path("dot");
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    if (!program || nodes->len > MAX_DRAWN_NODES) {
        g_set_error_literal(error, OW_ERROR, OW_ERROR_UNSUPPORTED,
                            program ? "it has too many nodes" : "Graphviz is not installed");
        return NULL;
    }
    g_autofree char *text = ow_model_to_dot(model);
    const int input = open_text(text);
    if (input < 0) {
        g_set_error(error, OW_ERROR, OW_ERROR_IO, "cannot hand it to Graphviz: %s",
                    g_strerror(errno));
        return NULL;
    }
    char *svg = run_dot(program, input, error);
    close(input);
    return svg;
}
