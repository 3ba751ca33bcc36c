#include "process/processors.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_SIZE = 4096 };

/* Reads the first two numbers of a file. One that is missing, or is a word such as "max", gives 0. */
static void read_numbers(const char *directory, const char *name, long long numbers[2])
{
    char path[2 * PATH_SIZE];
    char line[64];
    numbers[0] = numbers[1] = 0;
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fgets(line, sizeof line, file)) {
        char *rest;
        numbers[0] = strtoll(line, &rest, 10);
        numbers[1] = strtoll(rest, NULL, 10);
    }
    fclose(file);
}

static int quota_of_directory(const char *directory, bool unified)
{
    long long numbers[2];
    read_numbers(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", numbers);
    long long quota = numbers[0];
    long long period = numbers[1];
    if (!unified) {
        read_numbers(directory, "cpu.cfs_period_us", numbers);
        period = numbers[0];
    }
    if (quota <= 0 || period <= 0 || quota / period >= INT_MAX)
        return INT_MAX;
    return (int)((quota - 1) / period + 1);
}

/* A container often sees its own group as the root, so the walk goes on past missing directories. */
static int quota_of_ancestors(const char *root, const char *group, bool unified)
{
    char directory[PATH_SIZE];
    const char *hierarchy = unified ? "" : "/cpu";
    if (snprintf(directory, sizeof directory, "%s%s%s", root, hierarchy, group) >= PATH_SIZE)
        return INT_MAX;
    char *below_root = directory + strlen(root) + strlen(hierarchy);
    int least = INT_MAX;
    for (;;) {
        int quota = quota_of_directory(directory, unified);
        least = quota < least ? quota : least;
        char *slash = strrchr(below_root, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}

static bool lists_cpu_controller(char *controllers)
{
    char *rest;
    for (char *name = strtok_r(controllers, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

int faber_cgroup_quota(const char *membership, const char *root)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return INT_MAX;
    int least = INT_MAX;
    char line[PATH_SIZE]; /* NUMBER:CONTROLLERS:GROUP, with no controllers in version 2 */
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        bool unified = *controllers == '\0';
        if (!unified && !lists_cpu_controller(controllers))
            continue;
        int quota = quota_of_ancestors(root, group, unified);
        least = quota < least ? quota : least;
    }
    fclose(file);
    return least;
}

int faber_processor_count(void)
{
    long count = 0;
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
#endif
    if (count < 1)
        count = sysconf(_SC_NPROCESSORS_ONLN);
    if (count <= 1)
        return 1;
    int quota = faber_cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return count < quota ? (int)count : quota;
}
