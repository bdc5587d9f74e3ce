"""Schedules of an RTOS that are written by hand, on the scripted clock."""
from scripted import record

# Ticks are microseconds. The idle task runs first.
TASKS = """
    enum { IDLE = 1, LOW, MIDDLE, HIGH, BUS = 100, LOG, JOBS, DONE };
    #define RUN(id) ram_trace_task_switch(id)
    #define WAKE(id) ram_trace_task_ready(id)
    #define START_TASK(id) (WAKE(id), RUN(id))
    #define WAIT(object, next) (ram_trace_task_wait(object), RUN(next))
    #define TAKE(object) ram_trace_object_take(object, 0)
    #define GIVE(object) ram_trace_object_give(object, 1)
    #ifndef BUS_KIND
    #define BUS_KIND RAM_TRACE_MUTEX
    #endif
    RAM_TRACE_QUIET static void boot(void) {
        static const char *const names[] = {0, "idle", "logger", "ui", "control"};
        ram_trace_stop();
        for (int id = IDLE; id <= HIGH; id++) {
            ram_trace_task_name(id, names[id]);
            ram_trace_task_priority(id, id - IDLE);
        }
        ram_trace_object_name(BUS, BUS_KIND, "bus");
        ram_trace_object_name(LOG, RAM_TRACE_MUTEX, "log");
        ram_trace_object_name(JOBS, RAM_TRACE_QUEUE, "jobs");
        ram_trace_object_name(DONE, RAM_TRACE_EVENT, "done");
        for (int id = HIGH; id > IDLE; id--) { RUN(id); ram_trace_task_wait(0); }
        RUN(IDLE);
        ram_trace_start(1);
        ram_trace_tick();
        WORK(10);
    }
"""


def schedule(body, functions="", **settings):
    return record(TASKS + functions + "\nvoid scenario(void) { boot(); %s ram_trace_tick(); SAVE(); }" % body,
                  **settings)


# `logger` takes the bus at 10. `control` is woken at 110, runs at 130, and waits from 330 to 6830.
# `ui` has the CPU for INTRUSION of that time, and `logger` for the rest.
CONTENDED = """
    void read_sensor(void) {}
    void flash_write(void) {
        WORK(100); WAKE(HIGH); WORK(20); RUN(HIGH);
        __cyg_profile_func_enter(read_sensor, 0);
        WORK(200); ram_trace_task_wait(BUS); RUN(LOW);
        WORK(100); START_TASK(MIDDLE); WORK(INTRUSION); WAIT(0, LOW); WORK(6400 - INTRUSION);
    }
    void store(void) { TAKE(BUS); flash_write(); GIVE(BUS); }
"""
AFTER_CONTENTION = """START_TASK(LOW); store(); START_TASK(HIGH); TAKE(BUS); WORK(200); GIVE(BUS);
    __cyg_profile_func_exit(read_sensor, 0); WAIT(0, LOW); WORK(5); WAIT(0, IDLE);"""
HOOKS = "void __cyg_profile_func_enter(void *, void *), __cyg_profile_func_exit(void *, void *);\n"


def contended(intrusion=6000, **settings):
    return schedule(AFTER_CONTENTION, HOOKS + CONTENDED, INTRUSION=intrusion, **settings)
