/* words.h: the names under which listings and files give states, roles and flags. */
#ifndef MT_EVENT_WORDS_H
#define MT_EVENT_WORDS_H

#include "event/event.h"

/* The pairing's counter of the bytes in use. */
#define MT_HEAP_COUNTER_NAME "heap bytes"

const char *mt_thread_state_name(enum mt_thread_state state);
const char *mt_thread_role_name(enum mt_thread_role role);

struct mt_flag_name {
    enum mt_event_flag flag;
    const char *name;
};

/* The flags that a state, a use of an object or an allocation needs to be paired again. The last
 * row has no name. */
extern const struct mt_flag_name mt_event_flag_names[];

#endif
