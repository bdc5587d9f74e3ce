/* tail_call.h: finds a function that has no frame, because it ended with a jump to another. */
#ifndef MT_UNWIND_TAIL_CALL_H
#define MT_UNWIND_TAIL_CALL_H

#include "unwind/frame_site.h"
#include "unwind/stack.h"

/* Sets *found if the call before `return_address` names another function than that of `callee`. Of
 * a chain of tail calls, that is the first. */
struct mt_error *mt_tail_call_find(const struct mt_program *program, uint32_t return_address,
                                   const struct mt_frame_site *callee, struct mt_tail_call *found);

#endif
