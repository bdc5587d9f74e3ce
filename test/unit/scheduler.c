/* The scheduler of a kernel trace: whatever the records are, states and switches agree. */
#include "hitrace/scheduler.h"

#include "unit.h"

enum { CPUS = 3, THREADS = 5, TRACKS = 1 + CPUS + THREADS, STEPS = 20000 };

/* What the events so far say, by track. */
struct observer {
    mt_track_id running[TRACKS];
    enum mt_thread_state states[TRACKS];
};

static struct mt_error *observe(void *state, const struct mt_event *event)
{
    struct observer *observer = state;
    if (event->kind == MT_EVENT_SWITCH)
        observer->running[event->track] = event->thread;
    else if (event->kind == MT_EVENT_STATE)
        observer->states[event->track] = event->state;
    return NULL;
}

static uint32_t roll(uint64_t *dice, uint32_t sides)
{
    *dice = mt_hash_mix(*dice + 1);
    return (uint32_t)(*dice % sides);
}

static mt_track_id any_thread(uint64_t *dice)
{
    uint32_t number = roll(dice, THREADS + 1);
    return number ? CPUS + number : 0;
}

static struct mt_error *random_record(struct mt_scheduler *scheduler, uint64_t *dice)
{
    mt_track_id cpu = 1 + roll(dice, CPUS);
    mt_track_id thread = any_thread(dice);
    switch (roll(dice, 8)) {
    case 0:
        return mt_scheduler_wake(scheduler,
                                 (struct mt_wakeup_record){.kind = roll(dice, 3),
                                                           .thread = thread,
                                                           .cpu = cpu,
                                                           .writer = {.track = any_thread(dice)}});
    case 1:
        return mt_scheduler_see(scheduler, cpu, thread);
    case 2:
        return mt_scheduler_send(scheduler, cpu, thread, 1);
    case 3:
        return mt_scheduler_receive(scheduler, cpu, thread, 1);
    case 4:
        ((struct observer *)scheduler->emit_state)->running[cpu] = 0;
        return mt_scheduler_lose(scheduler, cpu);
    default: {
        struct mt_switch change = {.event = {.track = cpu, .thread = thread},
                                   .previous_state = MT_SLEEPING};
        change.previous = any_thread(dice);
        change.writer = roll(dice, 2) ? thread : any_thread(dice);
        return mt_scheduler_switch(scheduler, change);
    }
    }
}

UNIT_TEST(a_thread_is_running_exactly_while_one_cpu_has_it)
{
    struct observer observer = {0};
    struct mt_scheduler scheduler = {.emit = observe, .emit_state = &observer};
    uint64_t dice = 1;
    int disagreements = 0;
    for (int step = 0; step < STEPS; step++) {
        assert_ok(random_record(&scheduler, &dice));
        for (mt_track_id thread = CPUS + 1; thread < TRACKS; thread++) {
            int cpus = 0;
            for (mt_track_id cpu = 1; cpu <= CPUS; cpu++)
                cpus += observer.running[cpu] == thread;
            disagreements += cpus != (observer.states[thread] == MT_RUNNING);
        }
    }
    ck_assert_int_eq(disagreements, 0);
    ck_assert_int_gt(scheduler.hand_overs, 0);
    mt_scheduler_deinit(&scheduler);
}
