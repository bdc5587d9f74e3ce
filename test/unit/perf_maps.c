/* Tests the address spaces of a perf.data against a table that has an entry for each address. */
#include "perf/maps.h"
#include "unit.h"

UNIT_TEST(perf_maps_equal_a_table_of_addresses)
{
    enum { PROCESSES = 3, ADDRESSES = 48, STEPS = 3000 };
    struct cell {
        uint32_t module;
        uint64_t offset;
    } table[PROCESSES][ADDRESSES] = {0};
    struct mt_perf_maps maps = {0};
    uint32_t seed = 1;
    for (uint32_t step = 1; step < STEPS; step++) {
        uint32_t pid = next_random(&seed) % PROCESSES, action = next_random(&seed) % 20;
        if (action == 0) {
            mt_perf_maps_exec(&maps, pid);
            memset(table[pid], 0, sizeof table[pid]);
        } else if (action == 1) {
            uint32_t parent = (pid + 1) % PROCESSES;
            ck_assert_ptr_null(mt_perf_maps_fork(&maps, pid, parent));
            memcpy(table[pid], table[parent], sizeof table[pid]);
        } else {
            uint64_t start = next_random(&seed) % (ADDRESSES - 12);
            struct mt_perf_mapping mapping = {start, start + next_random(&seed) % 12, 100, step};
            ck_assert_ptr_null(mt_perf_maps_add(&maps, pid, mapping));
            for (uint64_t at = start; at < mapping.end; at++)
                table[pid][at] = (struct cell){step, 100 + at - start};
        }
        bool equal = true;
        for (uint32_t i = 0; i < PROCESSES * ADDRESSES; i++) {
            uint64_t at = i % ADDRESSES;
            struct cell cell = table[i / ADDRESSES][at];
            const struct mt_perf_mapping *found =
                mt_perf_mapping_at(mt_perf_maps_of(&maps, i / ADDRESSES).space, at);
            equal &= found ? found->module == cell.module &&
                                 at - found->start + found->offset == cell.offset
                           : !cell.module;
        }
        ck_assert_msg(equal, "step %u", step);
    }
    mt_perf_maps_deinit(&maps);
}
