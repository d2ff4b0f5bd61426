/* What /proc says of a process. */
#ifndef PROC_H
#define PROC_H

#include "check.h"
#include <dirent.h>

static inline int entries_of(const char *path)
{
    int count = 0;
    DIR *directory = opendir(path);
    CHECK(directory);
    for (struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

static inline int descriptors_of(int pid)
{
    char path[64];
    sprintf(path, "/proc/%d/fd", pid);
    return entries_of(path);
}

/* The number after `key` in a file, which is hexadecimal if `base` says so. */
static inline unsigned long long number_in(const char *path, const char *key, int base)
{
    char line[256];
    FILE *file = fopen(path, "r");
    CHECK(file);
    do
        CHECK(fgets(line, sizeof line, file));
    while (strncmp(line, key, strlen(key)) != 0);
    fclose(file);
    return strtoull(line + strlen(key), NULL, base);
}

/* How many of this process's mappings have `text` in their line. */
static inline int mappings_with(const char *text)
{
    char line[4096];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    while (fgets(line, sizeof line, maps))
        count += strstr(line, text) != NULL;
    fclose(maps);
    return count;
}

/* The shared segments of Muster that this process has mapped. */
static inline int segments(void)
{
    return mappings_with("memfd:muster");
}

#endif
