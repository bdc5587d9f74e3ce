#include "crash/fault_status.h"

#include <inttypes.h>

enum { MMARVALID = 1 << 7, BFARVALID = 1 << 15, FORCED = 1 << 30, NO_ADDRESS = MT_FAULT_REGISTERS };

/* Interrupt controllers such as the CLIC keep other state above the code. */
enum { MCAUSE_CODE_MASK = 0xFFF, MCAUSE_INTERRUPT_BIT = 31 };

struct cause {
    const char *name; /* of its bit */
    const char *reason;
    enum mt_fault_register source;
    unsigned number; /* its bit, or else the register's value */
    enum mt_access access;
    unsigned address_in;
    unsigned traits;
};

/* A fault that cannot be stacked raises a second one, so those come after the others. */
static const struct cause causes[] = {
    {"STKOF", "stack overflow", MT_CFSR, 20, MT_NO_ACCESS, NO_ADDRESS, MT_FAULT_STACK_LIMIT},
    {"DACCVIOL", "memory protection fault", MT_CFSR, 1, MT_ACCESSES, MT_MMFAR, 0},
    {"IACCVIOL", "memory protection fault", MT_CFSR, 0, MT_FETCHES, NO_ADDRESS, 0},
    {"PRECISERR", "precise bus error", MT_CFSR, 9, MT_ACCESSES, MT_BFAR, 0},
    {"IBUSERR", "instruction bus error", MT_CFSR, 8, MT_FETCHES, NO_ADDRESS, 0},
    {"DIVBYZERO", "division by zero", MT_CFSR, 25, MT_NO_ACCESS, NO_ADDRESS, 0},
    {"UNALIGNED", "unaligned access", MT_CFSR, 24, MT_ACCESSES, NO_ADDRESS, 0},
    {"INVSTATE", "jump to an address without the Thumb bit", MT_CFSR, 17, MT_NO_ACCESS, NO_ADDRESS,
     0},
    {"UNDEFINSTR", "undefined instruction", MT_CFSR, 16, MT_NO_ACCESS, NO_ADDRESS, 0},
    {"INVPC", "invalid return from an exception", MT_CFSR, 18, MT_NO_ACCESS, NO_ADDRESS, 0},
    {"NOCP", "use of a disabled FPU or coprocessor", MT_CFSR, 19, MT_NO_ACCESS, NO_ADDRESS, 0},
    {"IMPRECISERR", "imprecise bus error", MT_CFSR, 10, MT_NO_ACCESS, NO_ADDRESS,
     MT_FAULT_IMPRECISE},
    {"MSTKERR", "memory protection fault on entry to an exception", MT_CFSR, 4, MT_NO_ACCESS,
     NO_ADDRESS, MT_FAULT_STACKING},
    {"STKERR", "bus error on entry to an exception", MT_CFSR, 12, MT_NO_ACCESS, NO_ADDRESS,
     MT_FAULT_STACKING},
    {"MUNSTKERR", "memory protection fault on return from an exception", MT_CFSR, 3, MT_NO_ACCESS,
     NO_ADDRESS, 0},
    {"UNSTKERR", "bus error on return from an exception", MT_CFSR, 11, MT_NO_ACCESS, NO_ADDRESS, 0},
    {"MLSPERR", "memory protection fault while saving the FPU's registers", MT_CFSR, 5,
     MT_NO_ACCESS, NO_ADDRESS, 0},
    {"LSPERR", "bus error while saving the FPU's registers", MT_CFSR, 13, MT_NO_ACCESS, NO_ADDRESS,
     0},
    {"VECTTBL", "bus error in the vector table", MT_HFSR, 1, MT_NO_ACCESS, NO_ADDRESS, 0},
    {"DEBUGEVT", "breakpoint without a debugger", MT_HFSR, 31, MT_NO_ACCESS, NO_ADDRESS, 0},

    {NULL, "hard fault", MT_IPSR, 3, MT_NO_ACCESS, NO_ADDRESS, MT_FAULT_VAGUE},
    {NULL, "memory protection fault", MT_IPSR, 4, MT_NO_ACCESS, NO_ADDRESS, MT_FAULT_VAGUE},
    {NULL, "bus error", MT_IPSR, 5, MT_NO_ACCESS, NO_ADDRESS, MT_FAULT_VAGUE},
    {NULL, "usage fault", MT_IPSR, 6, MT_NO_ACCESS, NO_ADDRESS, MT_FAULT_VAGUE},
    {NULL, "security fault", MT_IPSR, 7, MT_NO_ACCESS, NO_ADDRESS, MT_FAULT_VAGUE},

    {NULL, "misaligned instruction address", MT_MCAUSE, 0, MT_FETCHES, MT_MTVAL, 0},
    {NULL, "instruction access fault", MT_MCAUSE, 1, MT_FETCHES, MT_MTVAL, 0},
    {NULL, "illegal instruction", MT_MCAUSE, 2, MT_NO_ACCESS, NO_ADDRESS, 0},
    {NULL, "breakpoint", MT_MCAUSE, 3, MT_NO_ACCESS, NO_ADDRESS, 0},
    {NULL, "misaligned load", MT_MCAUSE, 4, MT_READS, MT_MTVAL, 0},
    {NULL, "load access fault", MT_MCAUSE, 5, MT_READS, MT_MTVAL, 0},
    {NULL, "misaligned store", MT_MCAUSE, 6, MT_WRITES, MT_MTVAL, 0},
    {NULL, "store access fault", MT_MCAUSE, 7, MT_WRITES, MT_MTVAL, 0},
    {NULL, "instruction page fault", MT_MCAUSE, 12, MT_FETCHES, MT_MTVAL, 0},
    {NULL, "load page fault", MT_MCAUSE, 13, MT_READS, MT_MTVAL, 0},
    {NULL, "store page fault", MT_MCAUSE, 15, MT_WRITES, MT_MTVAL, 0},
    {NULL, "failed software check", MT_MCAUSE, 18, MT_NO_ACCESS, NO_ADDRESS, 0},
    {NULL, "hardware error", MT_MCAUSE, 19, MT_NO_ACCESS, NO_ADDRESS, 0},
};

const char *mt_fault_register_name(enum mt_fault_register number)
{
    static const char *const names[] = {"CFSR", "HFSR", "MMFAR", "BFAR", "IPSR", "mcause", "mtval"};
    return names[number];
}

static uint32_t value_of(const struct mt_fault_status *status, enum mt_fault_register number)
{
    return status->known[number] ? status->values[number] : 0;
}

static bool is_interrupt(uint32_t mcause)
{
    return mcause >> MCAUSE_INTERRUPT_BIT;
}

/* RTOS kernels switch tasks with ecall. */
static bool is_ecall(uint32_t mcause)
{
    return (mcause & MCAUSE_CODE_MASK) >= 8 && (mcause & MCAUSE_CODE_MASK) <= 11;
}

static bool shows(const struct mt_fault_status *status, const struct cause *cause)
{
    uint32_t value = value_of(status, cause->source);
    if (cause->name)
        return value >> cause->number & 1;
    if (cause->source == MT_IPSR)
        return value == cause->number;
    /* Both registers are 0 after a reset, and address 0 is not misaligned. */
    return status->known[MT_MCAUSE] && !is_interrupt(value) &&
           (value & MCAUSE_CODE_MASK) == cause->number &&
           (cause->number || value_of(status, MT_MTVAL));
}

/* Without CFSR, nothing says whether an address register is left over from an earlier fault. A
 * RISC-V chip may hardwire mtval to 0, as the RP2350 does. */
static bool holds_address(const struct mt_fault_status *status, unsigned number)
{
    if (number == NO_ADDRESS || !status->known[number])
        return false;
    if (number == MT_MTVAL)
        return status->values[number];
    return value_of(status, MT_CFSR) & (number == MT_BFAR ? BFARVALID : MMARVALID);
}

struct mt_fault_meaning mt_fault_status_explain(const struct mt_fault_status *status)
{
    struct mt_fault_meaning meaning = {0};
    for (const struct cause *cause = causes; cause < causes + MT_COUNT(causes); cause++) {
        if (!shows(status, cause) || (meaning.reason && cause->source == MT_IPSR))
            continue;
        meaning.traits |= cause->traits;
        if (meaning.reason)
            continue;
        meaning.reason = cause->reason;
        meaning.access = cause->access;
        meaning.has_address = holds_address(status, cause->address_in);
        meaning.address = meaning.has_address ? status->values[cause->address_in] : 0;
    }
    uint32_t mcause = value_of(status, MT_MCAUSE);
    if (!meaning.reason && value_of(status, MT_HFSR) & FORCED)
        meaning = (struct mt_fault_meaning){.reason = "hard fault", .traits = MT_FAULT_VAGUE};
    if (!meaning.reason && mcause & MCAUSE_CODE_MASK && !is_interrupt(mcause) && !is_ecall(mcause))
        meaning = (struct mt_fault_meaning){.reason = "exception that the chip's maker defines",
                                            .traits = MT_FAULT_VAGUE};
    return meaning;
}

void mt_fault_meaning_put(struct mt_buf *text, struct mt_fault_meaning meaning)
{
    static const char *const verbs[] = {"at", "accessing", "reading", "writing",
                                        "fetching an instruction from"};
    mt_buf_puts(text, meaning.reason);
    if (meaning.has_address)
        mt_buf_printf(text, " %s 0x%08" PRIx32, verbs[meaning.access], meaning.address);
}

static void put_causes(struct mt_buf *text, const struct mt_fault_status *status,
                       enum mt_fault_register number)
{
    size_t start = text->size;
    for (const struct cause *cause = causes; cause < causes + MT_COUNT(causes); cause++) {
        if (cause->source != number || !shows(status, cause))
            continue;
        mt_buf_printf(text, "%s%s", text->size > start ? ", " : "", cause->reason);
        if (cause->name)
            mt_buf_printf(text, " (%s)", cause->name);
    }
    if (number == MT_HFSR && status->values[number] & FORCED)
        mt_buf_printf(text, "%sanother fault was escalated to a hard fault (FORCED)",
                      text->size > start ? ", " : "");
}

void mt_fault_register_put(struct mt_buf *text, const struct mt_fault_status *status,
                           enum mt_fault_register number)
{
    uint32_t value = status->values[number];
    if (number == MT_MMFAR || number == MT_BFAR) {
        if (holds_address(status, number))
            mt_buf_puts(text, "the address that faulted");
    } else if (number == MT_MTVAL) {
        if (status->known[MT_MCAUSE] && mt_fault_status_explain(status).access)
            mt_buf_puts(text,
                        value ? "the address that faulted" : "the address is 0, or not recorded");
    } else if (number == MT_MCAUSE && is_interrupt(value)) {
        mt_buf_printf(text, "interrupt %" PRIu32, value & MCAUSE_CODE_MASK);
    } else if (number == MT_MCAUSE && is_ecall(value)) {
        mt_buf_puts(text, "ecall");
    } else {
        put_causes(text, status, number);
    }
}
