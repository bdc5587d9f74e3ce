#include "why/cpu_use.h"

struct sum {
    double ran_ns;
    double known_ns;
    double khz_ns;
};

/* Returns the part of the window in which the change at this index holds. */
static struct mt_window part_of(const struct mt_owner_changes *changes, size_t index,
                                struct mt_window window)
{
    window.from_ns = MT_MAX(window.from_ns, changes->list.items[index].ts_ns);
    if (index + 1 < changes->list.count)
        window.to_ns = MT_MIN(window.to_ns, changes->list.items[index + 1].ts_ns);
    return window;
}

static size_t first_in(const struct mt_owner_changes *changes, struct mt_window window)
{
    return MT_MAX(MT_CHANGES_UNTIL(&changes->list, window.from_ns), 1) - 1;
}

static void add_run(struct sum *sum, const struct mt_owner_changes *frequencies,
                    struct mt_window run)
{
    sum->ran_ns += (double)(run.to_ns - run.from_ns);
    for (size_t i = first_in(frequencies, run);
         i < frequencies->list.count && frequencies->list.items[i].ts_ns < run.to_ns; i++) {
        struct mt_window part = part_of(frequencies, i, run);
        sum->known_ns += (double)(part.to_ns - part.from_ns);
        sum->khz_ns += (double)(part.to_ns - part.from_ns) * frequencies->list.items[i].owner;
    }
}

struct mt_cpu_use mt_cpu_use_of(const struct mt_history *history, mt_track_id thread,
                                struct mt_window window)
{
    struct mt_cpu_use use = {0};
    struct sum sum = {0};
    const struct mt_owner_changes *runs = &history->tracks.items[thread].owners;
    for (size_t i = first_in(runs, window);
         i < runs->list.count && runs->list.items[i].ts_ns < window.to_ns; i++) {
        if (!runs->list.items[i].owner)
            continue;
        uint64_t number = (uint64_t)mt_trace_track(history->trace, runs->list.items[i].owner)->id;
        use.cpus |= UINT64_C(1) << (number & 63);
        mt_track_id counter = mt_map_get(&history->frequency_of, number);
        add_run(&sum, &history->tracks.items[counter].owners, part_of(runs, i, window));
    }
    if (sum.known_ns > 0 && sum.known_ns >= sum.ran_ns * 0.9)
        use.mean_khz = (int64_t)(sum.khz_ns / sum.known_ns + 0.5);
    return use;
}
