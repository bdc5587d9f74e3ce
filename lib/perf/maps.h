/* maps.h: the address spaces of a recording's kernel and processes, as they change over time. A
 * zeroed struct is empty. */
#ifndef MT_PERF_MAPS_H
#define MT_PERF_MAPS_H

#include <stdbool.h>

#include "base/map.h"
#include "base/vec.h"

/* Stands for the kernel where a process ID is expected. */
#define MT_PERF_KERNEL_PID UINT32_MAX

struct mt_perf_mapping {
    uint64_t start;
    uint64_t end;    /* exclusive */
    uint64_t offset; /* of `start` in the file */
    uint32_t module; /* the caller's number for the file */
};

/* A child shares its parent's space until one of them changes it. */
struct mt_perf_address_space {
    MT_VEC(struct mt_perf_mapping) mappings; /* by address, and without overlaps */
    size_t users;
};

struct mt_perf_process {
    struct mt_perf_address_space *space; /* either may be NULL */
    struct mt_perf_address_space *before_exec;
};

struct mt_perf_maps {
    struct mt_map process_of_pid;
    MT_VEC(struct mt_perf_process) processes;
};

/* Adds a mapping, which replaces the parts of others that it overlaps. */
struct mt_error *mt_perf_maps_add(struct mt_perf_maps *maps, uint32_t pid,
                                  struct mt_perf_mapping mapping);

/* Starts a process with the mappings of its parent. */
struct mt_error *mt_perf_maps_fork(struct mt_perf_maps *maps, uint32_t pid, uint32_t parent_pid);

/* Empties a process's space. The kernel reports an exec before it returns from the system call, so
 * samples can still have frames of the old program. Its space is kept in `before_exec`. */
void mt_perf_maps_exec(struct mt_perf_maps *maps, uint32_t pid);

/* Drops `before_exec`. Call it once the process has run in user space. */
void mt_perf_maps_end_exec(struct mt_perf_maps *maps, uint32_t pid);

/* Returns a process's spaces, which are valid until the maps change. */
static inline struct mt_perf_process mt_perf_maps_of(const struct mt_perf_maps *maps, uint32_t pid)
{
    uint32_t number = mt_map_get(&maps->process_of_pid, pid);
    return number ? maps->processes.items[number - 1] : (struct mt_perf_process){0};
}

/* Returns the mapping that holds an address, or NULL. The space may be NULL. */
const struct mt_perf_mapping *mt_perf_mapping_at(const struct mt_perf_address_space *space,
                                                 uint64_t address);

void mt_perf_maps_deinit(struct mt_perf_maps *maps);

#endif
