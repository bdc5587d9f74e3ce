/* clocks.h: decides which inputs share a clock or a machine, and by how much each is moved.
 * mtrace-inputs(7) has the rules. */
#ifndef MT_OPEN_CLOCKS_H
#define MT_OPEN_CLOCKS_H

#include "open/member.h"

/* Before the inputs are read: sets each member's `clock` and `joined_to`, and each source's
 * `machine`. It fails if an input cannot be placed. `mark` may be NULL. */
struct mt_error *mt_clocks_plan(const struct mt_inputs_members *members, const char *mark);

/* After they are stored: sets each source's `clock`, and warns about what had to be assumed. */
struct mt_error *mt_clocks_align(const struct mt_inputs_members *members, const char *mark);

#endif
