/* The stamps and hashes of files, and of the command itself. */
#include "stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool mark_equals(Mark mark, const char *text)
{
    return *mark.text && g_str_equal(mark.text, text);
}

static Mark mark_of_failure(void)
{
    return errno == ENOENT || errno == ENOTDIR ? (Mark){"absent"} : (Mark){""};
}

static bool can_be_hashed(const struct stat *status)
{
    return S_ISREG(status->st_mode) || S_ISDIR(status->st_mode);
}

/* Without the device, whose number differs among the machines that mount it. */
Mark stamp_file(const char *path)
{
    struct stat status;
    Mark stamp = {""};
    if (stat(path, &status) != 0)
        return mark_of_failure();
    if (can_be_hashed(&status))
        g_snprintf(stamp.text, sizeof stamp.text, "%jx %jx %jx.%lx %jx.%lx",
                   (uintmax_t)status.st_ino, (uintmax_t)status.st_size,
                   (uintmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                   (uintmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    return stamp;
}

/* Two writes within one tick of a file system's clock leave the same times. */
Mark stamp_file_settled(const char *path)
{
    enum { FINE_TICK_US = 20000, COARSE_TICK_US = 2 * G_USEC_PER_SEC };
    struct stat status;
    if (stat(path, &status) == 0 && can_be_hashed(&status)) {
        const double tick = status.st_ctim.tv_nsec ? FINE_TICK_US : COARSE_TICK_US;
        const double age = (double)g_get_real_time() - 1e6 * (double)status.st_ctim.tv_sec -
                           1e-3 * (double)status.st_ctim.tv_nsec;
        if (age > -tick && age < tick)
            g_usleep((gulong)(tick - age));
    }
    return stamp_file(path);
}

Hash *hash_new(void)
{
    Hash *hash = XXH3_createState();
    if (XXH3_128bits_reset(hash) != XXH_OK)
        g_error("failed to allocate a hash");
    return hash;
}

void hash_add_text(Hash *hash, const char *text)
{
    XXH3_128bits_update(hash, text, strlen(text) + 1);
}

Mark hash_finish(Hash *hash)
{
    const XXH128_hash_t sum = XXH3_128bits_digest(hash);
    XXH3_freeState(hash);
    Mark mark;
    g_snprintf(mark.text, sizeof mark.text, "%016jx%016jx", (uintmax_t)sum.high64,
               (uintmax_t)sum.low64);
    return mark;
}

static bool add_listing(Hash *hash, const char *path)
{
    g_auto(GStrv) names = list_folder(path, NULL);
    for (char **name = names; name && *name; name++)
        hash_add_text(hash, *name);
    return names != NULL;
}

/* Not mapped: the batch is to outlive a file that is cut short. */
static bool add_content(Hash *hash, const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char block[1 << 16];
    ssize_t size;
    while ((size = read(file, block, sizeof block)) > 0)
        XXH3_128bits_update(hash, block, (size_t)size);
    close(file);
    return size == 0;
}

Mark hash_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return mark_of_failure();
    Hash *hash = hash_new();
    const bool whole =
        can_be_hashed(&status) && (S_ISDIR(status.st_mode) ? add_listing : add_content)(hash, path);
    const Mark mark = hash_finish(hash);
    return whole ? mark : (Mark){""};
}

/* The first object is the command, and the linker's build ID is among its notes. */
static int add_notes(struct dl_phdr_info *object, G_GNUC_UNUSED size_t size, void *hash)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            XXH3_128bits_update(hash, (const void *)(object->dlpi_addr + segment->p_vaddr),
                                segment->p_filesz);
    }
    return 1;
}

Mark stamp_tool(void)
{
    Hash *hash = hash_new();
    hash_add_text(hash, ow_get_version());
    dl_iterate_phdr(add_notes, hash);
    return hash_finish(hash);
}
