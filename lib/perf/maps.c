#include "perf/maps.h"

#include <string.h>

static void release(struct mt_perf_address_space **space)
{
    if (*space && !--(*space)->users) {
        MT_VEC_FREE(&(*space)->mappings);
        free(*space);
    }
    *space = NULL;
}

static struct mt_perf_process *find_process(struct mt_perf_maps *maps, uint32_t pid)
{
    uint32_t number = mt_map_get(&maps->process_of_pid, pid);
    return number ? &maps->processes.items[number - 1] : NULL;
}

static struct mt_error *add_process(struct mt_perf_maps *maps, uint32_t pid,
                                    struct mt_perf_process **process)
{
    uint32_t known = mt_map_get(&maps->process_of_pid, pid);
    uint32_t number = known ? known : (uint32_t)maps->processes.count + 1;
    MT_TRY(MT_VEC_COVER(&maps->processes, number - 1));
    *process = &maps->processes.items[number - 1];
    return known ? NULL : mt_map_put(&maps->process_of_pid, pid, number);
}

/* Gives the process a space that no other uses. */
static struct mt_error *unshare_space(struct mt_perf_process *process)
{
    struct mt_perf_address_space *shared = process->space;
    if (shared && shared->users == 1)
        return NULL;
    struct mt_perf_address_space *own = calloc(1, sizeof *own);
    if (!own)
        return mt_error_no_memory();
    own->users = 1;
    process->space = own;
    if (!shared)
        return NULL;
    shared->users--;
    return MT_VEC_COPY(&own->mappings, &shared->mappings);
}

/* Returns the index of the first mapping that ends after the address. */
static size_t first_after(const struct mt_perf_address_space *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->mappings.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct mt_error *insert(struct mt_perf_address_space *space, struct mt_perf_mapping mapping)
{
    MT_TRY(MT_VEC_RESERVE(&space->mappings, space->mappings.count + 2));
    struct mt_perf_mapping *all = space->mappings.items;
    size_t first = first_after(space, mapping.start);
    size_t end = first;
    while (end < space->mappings.count && all[end].start < mapping.end)
        end++;

    struct mt_perf_mapping pieces[3];
    size_t count = 0;
    if (first < end && all[first].start < mapping.start) {
        pieces[count] = all[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < end && all[end - 1].end > mapping.end) {
        pieces[count] = all[end - 1];
        pieces[count].offset += mapping.end - all[end - 1].start;
        pieces[count++].start = mapping.end;
    }
    memmove(all + first + count, all + end, (space->mappings.count - end) * sizeof *all);
    memcpy(all + first, pieces, count * sizeof *all);
    space->mappings.count = space->mappings.count - (end - first) + count;
    return NULL;
}

struct mt_error *mt_perf_maps_add(struct mt_perf_maps *maps, uint32_t pid,
                                  struct mt_perf_mapping mapping)
{
    if (mapping.start >= mapping.end)
        return NULL;
    struct mt_perf_process *process;
    MT_TRY(add_process(maps, pid, &process));
    MT_TRY(unshare_space(process));
    return insert(process->space, mapping);
}

struct mt_error *mt_perf_maps_fork(struct mt_perf_maps *maps, uint32_t pid, uint32_t parent_pid)
{
    struct mt_perf_process *child;
    MT_TRY(add_process(maps, pid, &child));
    struct mt_perf_address_space *space = mt_perf_maps_of(maps, parent_pid).space;
    if (space)
        space->users++;
    release(&child->space);
    release(&child->before_exec);
    child->space = space;
    return NULL;
}

void mt_perf_maps_exec(struct mt_perf_maps *maps, uint32_t pid)
{
    struct mt_perf_process *process = find_process(maps, pid);
    if (!process)
        return;
    release(&process->before_exec);
    *process = (struct mt_perf_process){.before_exec = process->space};
}

void mt_perf_maps_end_exec(struct mt_perf_maps *maps, uint32_t pid)
{
    struct mt_perf_process *process = find_process(maps, pid);
    if (process)
        release(&process->before_exec);
}

const struct mt_perf_mapping *mt_perf_mapping_at(const struct mt_perf_address_space *space,
                                                 uint64_t address)
{
    if (!space)
        return NULL;
    size_t at = first_after(space, address);
    return at < space->mappings.count && space->mappings.items[at].start <= address
               ? &space->mappings.items[at]
               : NULL;
}

void mt_perf_maps_deinit(struct mt_perf_maps *maps)
{
    for (size_t i = 0; i < maps->processes.count; i++) {
        release(&maps->processes.items[i].space);
        release(&maps->processes.items[i].before_exec);
    }
    MT_VEC_FREE(&maps->processes);
    mt_map_deinit(&maps->process_of_pid);
}
