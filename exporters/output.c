/* An output file that appears whole or not at all. */
#include "exporters/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 16, ANYONE_MAY_WRITE = 0666 };

struct OwOutput {
    char *path;
    char *target;    /* `path` with links resolved; NULL for a pipe or device, written in place. */
    char *temporary; /* The name of the unfinished file, once it has one. */
    OwOutput *companion;
    int descriptor;
    int failure; /* The first errno. */
    uint64_t size;
    size_t buffered;
    char buffer[BUFFER_SIZE];
};

static bool refuse(const char *path, int cause, OwError **error)
{
    /* The system finds a mapped file's lost pages itself when they are handed to `write`. */
    return ow_fail(error, OW_ERROR_IO, "%s: cannot write it: %s", path,
                   cause == EFAULT ? "an input file was cut short while it was in use"
                                   : g_strerror(cause));
}

static char *temporary_name(const OwOutput *output, const char *suffix)
{
    g_autofree char *folder = g_path_get_dirname(output->target);
    return g_strconcat(folder, "/.openwork-", suffix, NULL);
}

/* Where the system allows it, the file has no name until it is complete, so that not even a kill
 * leaves anything behind. */
static int open_temporary(OwOutput *output)
{
#ifdef O_TMPFILE
    g_autofree char *folder = g_path_get_dirname(output->target);
    if (access("/proc/self/fd", X_OK) == 0) {
        const int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, ANYONE_MAY_WRITE);
        if (descriptor >= 0)
            return descriptor;
    }
#endif
    g_autofree char *name = temporary_name(output, "XXXXXX");
    const int descriptor = g_mkstemp_full(name, O_WRONLY | O_CLOEXEC, ANYONE_MAY_WRITE);
    if (descriptor >= 0)
        output->temporary = g_steal_pointer(&name);
    return descriptor;
}

OwOutput *ow_output_new(const char *path, OwError **error)
{
    g_autoptr(OwOutput) output = g_new0(OwOutput, 1);
    output->path = g_strdup(path);
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (!exists && errno == ENAMETOOLONG) {
        output->descriptor = -1;
    } else if (exists && !S_ISREG(old.st_mode)) {
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        char *resolved = realpath(path, NULL);
        output->target = g_strdup(resolved ? resolved : path);
        free(resolved);
        output->descriptor = open_temporary(output);
    }
    if (output->descriptor < 0) {
        refuse(path, errno, error);
        return NULL;
    }
    /* Some file systems have no modes, and that is no reason to fail. */
    if (exists && output->target)
        (void)fchmod(output->descriptor, old.st_mode & ACCESSPERMS);
    return g_steal_pointer(&output);
}

void ow_output_free(OwOutput *output)
{
    if (!output)
        return;
    ow_output_free(output->companion);
    if (output->temporary)
        unlink(output->temporary);
    if (output->descriptor >= 0)
        close(output->descriptor);
    g_free(output->temporary);
    g_free(output->target);
    g_free(output->path);
    g_free(output);
}

OwOutput *ow_output_add_companion(OwOutput *output, const char *suffix, OwError **error)
{
    g_assert(!output->companion);
    g_autofree char *path = g_strconcat(output->path, suffix, NULL);
    output->companion = ow_output_new(path, error);
    return output->companion;
}

bool ow_output_probe(const char *path, OwError **error)
{
    struct stat old;
    if (stat(path, &old) == 0 && S_ISFIFO(old.st_mode))
        return access(path, W_OK) == 0 || refuse(path, errno, error);
    g_autoptr(OwOutput) output = ow_output_new(path, error);
    return output != NULL;
}

const char *ow_output_get_path(const OwOutput *output)
{
    return output->path;
}

uint64_t ow_output_get_size(const OwOutput *output)
{
    return output->size;
}

static void write_through(OwOutput *output, const char *data, size_t size)
{
    while (size > 0 && !output->failure) {
        const ssize_t written = write(output->descriptor, data, size);
        if (written > 0) {
            data += written;
            size -= (size_t)written;
        } else if (written == 0 || errno != EINTR) {
            output->failure = written == 0 ? EIO : errno;
        }
    }
}

static void flush(OwOutput *output)
{
    write_through(output, output->buffer, output->buffered);
    output->buffered = 0;
}

void ow_output_write(OwOutput *output, const void *data, size_t size)
{
    output->size += size;
    if (size > BUFFER_SIZE - output->buffered)
        flush(output);
    if (size >= BUFFER_SIZE) {
        write_through(output, data, size);
    } else if (size > 0) {
        memcpy(output->buffer + output->buffered, data, size);
        output->buffered += size;
    }
}

static bool give_name(OwOutput *output)
{
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", output->descriptor);
    for (unsigned attempt = 0; !output->temporary; attempt++) {
        g_autofree char *suffix = g_strdup_printf("%d-%u", (int)getpid(), attempt);
        g_autofree char *name = temporary_name(output, suffix);
        if (linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
            output->temporary = g_steal_pointer(&name);
        else if (errno != EEXIST)
            return false;
    }
    return true;
}

/* The file is in place by now, so a folder that cannot be synced is no failure. */
static void sync_folder(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        close(descriptor);
    }
}

static bool finish(OwOutput *output, OwError **error)
{
    flush(output);
    if (!output->failure && output->target && fsync(output->descriptor) != 0 && errno != EINVAL)
        output->failure = errno;
    if (output->failure)
        return refuse(output->path, output->failure, error);
    return !output->companion || finish(output->companion, error);
}

/* Names need room too, so all have one before the first replaces a file. */
static bool put_in_place(OwOutput *output, OwError **error)
{
    if (output->target && !give_name(output))
        return refuse(output->path, errno, error);
    if (output->companion && !put_in_place(output->companion, error))
        return false;
    if (output->target && rename(output->temporary, output->target) != 0)
        return refuse(output->path, errno, error);
    g_clear_pointer(&output->temporary, g_free);
    return true;
}

bool ow_output_commit(OwOutput *output, OwError **error)
{
    if (!finish(output, error))
        return false;
    /* A signal in between would leave a temporary name, or one new file of the two. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool placed = put_in_place(output, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (placed && output->target)
        sync_folder(output->target);
    return placed;
}
