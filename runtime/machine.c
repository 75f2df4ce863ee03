#include "runtime/machine.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

/* The number in a space-separated field of a file; 0 where there is none, as for "max" or -1. */
static uint64_t read_field(const char *folder, const char *name, unsigned field)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    g_auto(GStrv) fields = g_strsplit(text, " ", -1);
    if (field >= g_strv_length(fields) || !g_ascii_isdigit(fields[field][0]))
        return 0;
    return g_ascii_strtoull(fields[field], NULL, 10);
}

static void apply_limits(OwResources *resources, uint64_t quota, uint64_t period, uint64_t memory)
{
    if (quota && period)
        resources->cores = MIN(resources->cores, (quota - 1) / period + 1);
    if (memory)
        resources->memory = MIN(resources->memory, memory);
}

/* The files of version 2, then those of version 1. */
static void apply_folder(OwResources *resources, const char *folder)
{
    apply_limits(resources, read_field(folder, "cpu.max", 0), read_field(folder, "cpu.max", 1),
                 read_field(folder, "memory.max", 0));
    apply_limits(resources, read_field(folder, "cpu.cfs_quota_us", 0),
                 read_field(folder, "cpu.cfs_period_us", 0),
                 read_field(folder, "memory.limit_in_bytes", 0));
}

void ow_resources_apply_cgroup(OwResources *resources, const char *membership, const char *root)
{
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (char **line = lines; *line; line++) {
        /* id:controllers:path, where version 2 has no controllers. */
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) != 3 ||
            (fields[1][0] && !strstr(fields[1], "cpu") && !strstr(fields[1], "memory")))
            continue;
        for (char *end = strchr(fields[2], '\0'); end; end = strrchr(fields[2], '/')) {
            *end = '\0';
            g_autofree char *folder = g_build_filename(root, fields[1], fields[2], NULL);
            apply_folder(resources, folder);
        }
    }
}

static size_t count_cores(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
    return g_get_num_processors();
}

OwResources ow_machine_get_resources(void)
{
    const long pages = sysconf(_SC_PHYS_PAGES), page_size = sysconf(_SC_PAGESIZE);
    OwResources resources = {
        .cores = count_cores(),
        .memory = pages > 0 && page_size > 0 ? (uint64_t)pages * (uint64_t)page_size : UINT64_MAX,
    };
    g_autofree char *membership = NULL;
    if (g_file_get_contents("/proc/self/cgroup", &membership, NULL, NULL))
        ow_resources_apply_cgroup(&resources, membership, "/sys/fs/cgroup");
    return resources;
}
