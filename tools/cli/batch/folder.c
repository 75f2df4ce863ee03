/* The output folder: its layout, and the locks under which processes share it. */
#include "folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define STATE ".openwork"
#define WORK ".work-"

/* The bytes of the lock file, which stays empty. Shards of one count have different jobs, so they
 * share the byte of that count, and each has the byte of its index to itself. */
enum {
    REGION = 1 << 28,
    GATE = 0,
    COUNTS = REGION,
    INDICES = 2 * REGION,
    MACHINES = 3 * REGION,
};

Folder *folder_new(const char *path)
{
    Folder *folder = g_new(Folder, 1);
    *folder = (Folder){.path = g_strdup(path), .lock = -1};
    return folder;
}

static int remove_one(const char *path, G_GNUC_UNUSED const struct stat *status,
                      G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS); /* NOLINT(concurrency-mt-unsafe) */
}

void folder_free(Folder *folder)
{
    if (folder->work)
        remove_tree(folder->work);
    if (folder->lock >= 0)
        close(folder->lock);
    g_free(folder->work);
    g_free(folder->path);
    g_free(folder);
}

static bool set_lock(const Folder *folder, int command, short type, off_t start, off_t length)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    int result;
    do
        result = fcntl(folder->lock, command, &range);
    while (result != 0 && errno == EINTR);
    return result == 0;
}

static bool wait_for(const Folder *folder, short type, off_t start, off_t length)
{
    if (set_lock(folder, F_OFD_SETLK, type, start, length))
        return true;
    if (errno != EAGAIN && errno != EACCES)
        return false;
    if (start != GATE)
        warn("note: waiting for another batch that writes to %s", folder->path);
    return set_lock(folder, F_OFD_SETLKW, type, start, length);
}

static bool wait_until_free(const Folder *folder, off_t start, off_t end)
{
    return wait_for(folder, F_WRLCK, start, end - start) &&
           set_lock(folder, F_OFD_SETLK, F_UNLCK, start, end - start);
}

/* The gate keeps shards of other counts from coming in while we wait for them to leave. */
static bool lock_shard(const Folder *folder, Shard shard)
{
    const off_t own = COUNTS + (off_t)shard.count;
    return wait_for(folder, F_WRLCK, GATE, 1) && wait_until_free(folder, COUNTS, own) &&
           wait_until_free(folder, own + 1, INDICES) && wait_for(folder, F_RDLCK, own, 1) &&
           set_lock(folder, F_OFD_SETLK, F_UNLCK, GATE, 1) &&
           wait_for(folder, F_WRLCK, INDICES + (off_t)shard.index, 1);
}

void folder_take_turn(Folder *folder, bool alone)
{
    const off_t own = MACHINES + (off_t)(g_str_hash(g_get_host_name()) % REGION);
    /* Two that each kept their share while they waited for the whole would wait for ever. */
    set_lock(folder, F_OFD_SETLK, F_UNLCK, own, 1);
    set_lock(folder, F_OFD_SETLKW, alone ? F_WRLCK : F_RDLCK, own, 1);
}

/* Under the shard's lock, only the work folders that start with `living` can be in use. */
static void remove_litter(const char *state, const char *living)
{
    g_autoptr(GDir) listing = g_dir_open(state, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(state, name, NULL);
        if (g_str_has_prefix(name, WORK) && !g_str_has_prefix(name, living))
            remove_tree(path);
    }
}

static bool refuse(const char *path, const char *action, GError **error)
{
    return fail(error, STATUS_FAILED, "%s: cannot %s: %s", path, action, g_strerror(errno));
}

bool folder_open(Folder *folder, Shard shard, GError **error)
{
    g_autofree char *state = g_build_filename(folder->path, STATE, NULL);
    g_autofree char *lock = g_build_filename(state, "lock", NULL);
    if (g_file_test(state, G_FILE_TEST_IS_SYMLINK))
        return fail(error, STATUS_FAILED, "%s: this is a link; remove it", state);
    if (g_mkdir_with_parents(state, 0777) != 0)
        return refuse(folder->path, "write there", error);
    folder->lock = open(lock, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (folder->lock < 0)
        return refuse(lock, "write", error);
    if (!lock_shard(folder, shard))
        return refuse(lock, "lock it, so choose a folder on a file system with locks", error);

    g_autofree char *living = g_strdup_printf(WORK "%u-", shard.count);
    folder->work = g_strdup_printf("%s/%s%u", state, living, shard.index);
    remove_litter(state, living);
    remove_tree(folder->work);
    return mkdir(folder->work, 0777) == 0 || refuse(folder->path, "write there", error);
}

char *folder_make_record_path(const Folder *folder, const char *job)
{
    return g_strconcat(folder->path, "/" STATE "/", job, ".json", NULL);
}

bool folder_publish(const Folder *folder, const char *work, const char *name, GError **error)
{
    g_autofree char *source = g_build_filename(work, name, NULL);
    g_autofree char *target = g_build_filename(folder->path, name, NULL);
    return rename(source, target) == 0 || refuse(name, "write", error);
}

bool folder_has_state(const char *path)
{
    g_autofree char *lock = g_build_filename(path, STATE, "lock", NULL);
    return g_file_test(lock, G_FILE_TEST_EXISTS);
}
