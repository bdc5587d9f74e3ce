#include "unwind/stack.h"

const char *mt_found_by_name(enum mt_found_by found_by)
{
    static const char *const names[] = {
        [MT_BY_REGISTERS] = "registers",
        [MT_BY_CFI] = "cfi",
        [MT_BY_EXCEPTION_FRAME] = "exception_frame",
        [MT_BY_LINK_REGISTER] = "link_register",
        [MT_BY_SCAN] = "scan",
        [MT_BY_TAIL_CALL] = "tail_call",
    };
    return names[found_by];
}

void mt_stack_deinit(struct mt_stack *stack)
{
    MT_VEC_FREE(&stack->frames);
    mt_buf_deinit(&stack->note);
}
