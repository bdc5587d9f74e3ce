#include "event/words.h"

const char *mt_thread_state_name(enum mt_thread_state state)
{
    static const char *const names[] = {"unknown",  "running", "ready",
                                        "sleeping", "blocked", "absent"};
    return names[state];
}

const char *mt_thread_role_name(enum mt_thread_role role)
{
    static const char *const names[] = {"ordinary", "idle", "standby"};
    return names[role];
}

const struct mt_flag_name mt_event_flag_names[] = {
    {MT_EVENT_SYNTHETIC, "inferred"},    {MT_EVENT_TRUNCATED, "truncated"},
    {MT_EVENT_WOKEN, "woken"},           {MT_EVENT_BY_INTERRUPT, "by_interrupt"},
    {MT_EVENT_CARRIED_IN, "carried_in"}, {0},
};
