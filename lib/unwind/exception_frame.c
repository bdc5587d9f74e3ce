#include "unwind/exception_frame.h"

enum { BASIC_SIZE = 32, FPU_SIZE = 72, SECURE_FPU_SIZE = 64, ADDITIONAL_SIZE = 40 };
enum { PADDED = 1 << 9, THUMB_STATE = 1 << 24, RESERVED_STATUS = 3 << 22, FPCCR_TS = 1 << 26 };
#define INTEGRITY_SIGNATURE 0xFEFA125AU

/* Armv8-M also stacks r4 to r11 when it leaves secure code for a handler that is not secure. */
static bool has_additional_state(uint32_t exc_return)
{
    uint32_t both = MT_EXC_TO_SECURE | MT_EXC_DEFAULT_STACKING;
    return exc_return & MT_EXC_FROM_SECURE && (exc_return & both) != both;
}

static bool has_all_floats(const struct mt_device *device, uint32_t exc_return)
{
    uint32_t control;
    return !(exc_return & MT_EXC_NO_FPU) && exc_return & MT_EXC_FROM_SECURE &&
           mt_device_word(device, MT_FPCCR_ADDRESS, &control) && control & FPCCR_TS;
}

uint32_t mt_exception_frame_size(const struct mt_device *device, uint32_t exc_return)
{
    return BASIC_SIZE + (exc_return & MT_EXC_NO_FPU ? 0U : FPU_SIZE) +
           (has_additional_state(exc_return) ? ADDITIONAL_SIZE : 0U) +
           (has_all_floats(device, exc_return) ? SECURE_FPU_SIZE : 0U);
}

static void read_run(const struct mt_device *device, uint64_t address, unsigned first,
                     unsigned count, struct mt_registers *registers)
{
    for (unsigned i = first; i < first + count; i++, address += 4)
        registers->known[i] = mt_device_word(device, address, &registers->values[i]);
}

bool mt_unstack_exception(const struct mt_device *device, uint32_t address, uint32_t exc_return,
                          struct mt_registers *registers)
{
    uint64_t basic = (uint64_t)address + (has_additional_state(exc_return) ? ADDITIONAL_SIZE : 0U);
    uint32_t pc, status, signature;
    if (!mt_device_word(device, basic + 24, &pc) || !mt_device_word(device, basic + 28, &status))
        return false;
    if (has_additional_state(exc_return)) {
        if (!mt_device_word(device, address, &signature) ||
            (signature & ~1U) != INTEGRITY_SIGNATURE)
            return false;
        read_run(device, address + 8, 4, 8, registers);
    }
    read_run(device, basic, 0, 4, registers);
    read_run(device, basic + 16, 12, 1, registers);
    read_run(device, basic + 20, MT_ARM_LR, 1, registers);
    if (!(exc_return & MT_EXC_NO_FPU))
        read_run(device, basic + BASIC_SIZE, MT_ARM_S0, 16, registers);
    if (has_all_floats(device, exc_return))
        read_run(device, basic + BASIC_SIZE + FPU_SIZE, MT_ARM_S0 + 16, 16, registers);
    mt_register_set(registers, MT_PC, pc & ~1U);
    mt_register_set(registers, MT_XPSR, status & ~(uint32_t)PADDED);
    mt_register_set(registers, MT_EXC_RETURN, exc_return);
    mt_register_set(registers, MT_ARM_SP,
                    address + mt_exception_frame_size(device, exc_return) +
                        (status & PADDED ? 4 : 0));
    return true;
}

bool mt_exception_frame_is_possible(const struct mt_device *device,
                                    const struct mt_registers *registers)
{
    uint32_t status = registers->values[MT_XPSR], link = registers->values[MT_ARM_LR];
    bool in_thread = registers->values[MT_EXC_RETURN] & MT_EXC_FROM_THREAD;
    if (status & RESERVED_STATUS || in_thread != !(status & MT_EXCEPTION_NUMBER_MASK))
        return false;
    if (status & THUMB_STATE || !registers->known[MT_ARM_LR])
        return status & THUMB_STATE;
    return mt_is_exc_return(link) || (link & 1 && mt_image_is_code(device->program->image, link));
}
