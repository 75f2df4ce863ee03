/* Errors, checked sizes and other things that every layer needs. */
#include "ir/base.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe has no size to check, and may never get a writer. */
enum { MAX_STREAM_BYTES = 1 << 30, WRITER_PATIENCE_MS = 2000 };

GQuark ow_error_quark(void)
{
    return g_quark_from_static_string("openwork-error");
}

static void *try_alloc(gpointer (*allocate)(gsize), uint64_t count, size_t size, OwError **error)
{
    size_t bytes = 0;
    void *memory = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes <= PTRDIFF_MAX)
        memory = allocate(MAX(bytes, 1));
    if (!memory) {
        g_autofree char *amount = ow_format_bytes((double)count * (double)size);
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT, "out of memory: cannot allocate %s", amount);
    }
    return memory;
}

void *ow_try_alloc(uint64_t count, size_t size, OwError **error)
{
    return try_alloc(g_try_malloc, count, size, error);
}

void *ow_try_alloc0(uint64_t count, size_t size, OwError **error)
{
    return try_alloc(g_try_malloc0, count, size, error);
}

static GBytes *fail_read(const char *path, const char *cause, OwError **error)
{
    g_set_error(error, OW_ERROR, OW_ERROR_IO, "%s: cannot read: %s", path, cause);
    return NULL;
}

/* Whether a pipe has something to say, if only its end, within the time; -1 waits for ever. */
static bool await_input(int fd, int milliseconds)
{
    int ready;
    do
        ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

/* `fd` does not block. A named pipe that nobody has opened for writing reads as if it had ended. */
static GBytes *read_stream(int fd, const char *path, OwError **error)
{
    g_autofree char *data = NULL;
    size_t size = 0, capacity = 0;
    await_input(fd, WRITER_PATIENCE_MS);
    for (;;) {
        if (size == capacity) {
            if (capacity >= MAX_STREAM_BYTES)
                return fail_read(path, "a stream of over 1 GB; save it to a file first", error);
            capacity = MAX(2 * capacity, (size_t)1 << 16);
            char *grown = g_try_realloc(data, capacity);
            if (!grown)
                return fail_read(path, g_strerror(ENOMEM), error);
            data = grown;
        }
        const ssize_t got = read(fd, data + size, capacity - size);
        if (got == 0 && size == 0 && !await_input(fd, 0))
            return fail_read(path, "it is a pipe that no program writes to", error);
        if (got == 0)
            return g_bytes_new_take(g_steal_pointer(&data), size);
        if (got < 0 && errno == EAGAIN)
            await_input(fd, -1);
        else if (got < 0 && errno != EINTR)
            return fail_read(path, g_strerror(errno), error);
        size += (size_t)MAX(got, 0);
    }
}

static GBytes *read_descriptor(int fd, const char *path, OwError **error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_read(path, g_strerror(errno), error);
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        return fail_read(path, "it is a device, not a file", error);
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return read_stream(fd, path, error);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(fd, FALSE, &cause);
    return mapping ? g_mapped_file_get_bytes(mapping) : fail_read(path, cause->message, error);
}

GBytes *ow_read_file(const char *path, OwError **error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return fail_read(path, g_strerror(errno), error);
    GBytes *bytes = read_descriptor(fd, path, error);
    close(fd);
    return bytes;
}

enum { MAX_COMPARED = 64 };

/* Edits between the starts of two names, where swapping neighbours is one and case is free. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t m = strnlen(a, MAX_COMPARED), n = strnlen(b, MAX_COMPARED);
    unsigned char cost[MAX_COMPARED + 1][MAX_COMPARED + 1];
    for (size_t i = 0; i <= m; i++) {
        for (size_t j = 0; j <= n; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (unsigned char)(i + j);
                continue;
            }
            int best =
                cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[m][n];
}

const char *ow_nearest_name(const char *name, const char *const *candidates, size_t count)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const char *candidate = candidates[i];
        if (!candidate || !*candidate)
            continue;
        const size_t distance = edit_distance(name, candidate);
        const bool close = distance <= strlen(name) / 3 + 1 || g_str_has_prefix(name, candidate) ||
                           g_str_has_prefix(candidate, name);
        if (close && distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

int ow_compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void ow_append_double(GString *out, double number)
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "nan";
    for (size_t i = 0; i < G_N_ELEMENTS(formats) && !isnan(number); i++) {
        g_ascii_formatd(text, sizeof text, formats[i], number);
        if (g_ascii_strtod(text, NULL) == number)
            break;
    }
    g_string_append(out, text);
}

char *ow_format_bytes(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        bytes /= 1000;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, unit > 0 && bytes < 99.95 ? "%.1f" : "%.0f", bytes);
    return g_strconcat(text, " ", units[unit], NULL);
}
