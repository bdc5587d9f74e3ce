/* exception_frame.h: the registers that a Cortex-M puts on the stack as it takes an exception. */
#ifndef MT_UNWIND_EXCEPTION_FRAME_H
#define MT_UNWIND_EXCEPTION_FRAME_H

#include "device/device.h"

/* The bits of EXC_RETURN, the value that a handler finds in LR. */
enum {
    MT_EXC_TO_SECURE = 1 << 0,
    MT_EXC_ON_PSP = 1 << 2,
    MT_EXC_FROM_THREAD = 1 << 3,
    MT_EXC_NO_FPU = 1 << 4,
    MT_EXC_DEFAULT_STACKING = 1 << 5,
    MT_EXC_FROM_SECURE = 1 << 6,
};
#define MT_FPCCR_ADDRESS 0xE000EF34U

static inline bool mt_is_exc_return(uint32_t value)
{
    return (value & 0xFFFFFF82) == 0xFFFFFF80;
}

/* Returns the size of a frame without its padding. */
uint32_t mt_exception_frame_size(const struct mt_device *device, uint32_t exc_return);

/* Reads the frame that a Cortex-M stacked at `address`, with its FPU state and padding, into
 * `registers`, and sets their SP to what it was before. Returns false if the frame is absent. */
bool mt_unstack_exception(const struct mt_device *device, uint32_t address, uint32_t exc_return,
                          struct mt_registers *registers);

/* Whether the processor can have stacked these registers. After a wild jump, the pc is at no code.
 */
bool mt_exception_frame_is_possible(const struct mt_device *device,
                                    const struct mt_registers *registers);

#endif
