#include "crash/register_names.h"

#include "base/number.h"
#include "crash/labels.h"
#include "crash/words.h"

struct row {
    const char *names;
    struct mt_register_name name;
};

static const struct row cortex_m[] = {
    {"pc r15", {MT_NAMES_REGISTER, MT_PC, 0}},
    {"lr", {MT_NAMES_REGISTER, MT_ARM_LR, 0}},
    {"sp stack_pointer", {MT_NAMES_REGISTER, MT_ARM_SP, 0}},
    {"sb", {MT_NAMES_REGISTER, 9, 0}},
    {"sl", {MT_NAMES_REGISTER, 10, 0}},
    {"ip", {MT_NAMES_REGISTER, 12, 0}},
    {"fp", {MT_NAMES_FRAME_POINTER, 0, 0}},
    {"psr xpsr", {MT_NAMES_REGISTER, MT_XPSR, 0}},
    {"msp", {MT_NAMES_REGISTER, MT_MSP, 0}},
    {"psp", {MT_NAMES_REGISTER, MT_PSP, 0}},
    {"control", {MT_NAMES_REGISTER, MT_CONTROL, 0}},
    {"exc_return excreturn exc_ret exc_rtn", {MT_NAMES_REGISTER, MT_EXC_RETURN, 0}},
    {"cfsr cfaults", {MT_NAMES_STATUS, MT_CFSR, 0}},
    {"mmfsr mfsr mmsr", {MT_NAMES_STATUS, MT_CFSR, 0xFF}},
    {"bfsr", {MT_NAMES_STATUS, MT_CFSR, 0xFF00}},
    {"ufsr", {MT_NAMES_STATUS, MT_CFSR, 0xFFFF0000}},
    {"hfsr hfaults", {MT_NAMES_STATUS, MT_HFSR, 0}},
    {"mmfar mmar mfar", {MT_NAMES_STATUS, MT_MMFAR, 0}},
    {"bfar bfaultaddr", {MT_NAMES_STATUS, MT_BFAR, 0}},
    {"ipsr", {MT_NAMES_STATUS, MT_IPSR, 0}},
    {0},
};

static const struct row rv32[] = {
    {"pc mepc epc sepc", {MT_NAMES_REGISTER, MT_PC, 0}},
    {"ra", {MT_NAMES_REGISTER, MT_RV_RA, 0}},
    {"sp stack_pointer", {MT_NAMES_REGISTER, MT_RV_SP, 0}},
    {"gp", {MT_NAMES_REGISTER, 3, 0}},
    {"tp", {MT_NAMES_REGISTER, 4, 0}},
    {"fp s0_fp", {MT_NAMES_FRAME_POINTER, 0, 0}},
    {"mstatus", {MT_NAMES_REGISTER, MT_MSTATUS, 0}},
    {"mcause scause", {MT_NAMES_STATUS, MT_MCAUSE, 0}},
    {"mtval stval mbadaddr", {MT_NAMES_STATUS, MT_MTVAL, 0}},
    {0},
};

/* Names of a letter and a number, from `first` to `last`. */
static const struct series {
    enum mt_processor processor;
    char letter;
    unsigned first, last;
    unsigned number; /* of the first */
} series[] = {
    {MT_CORTEX_M, 'r', 0, 14, 0}, {MT_RV32, 'x', 1, 31, 1}, {MT_RV32, 'a', 0, 7, 10},
    {MT_RV32, 't', 0, 2, 5},      {MT_RV32, 't', 3, 6, 28}, {MT_RV32, 's', 0, 1, 8},
    {MT_RV32, 's', 2, 11, 18},
};

static struct mt_register_name look_up(enum mt_processor processor, struct mt_str word)
{
    for (const struct row *row = processor == MT_CORTEX_M ? cortex_m : rv32; row->names; row++)
        if (mt_is_one_of(word, row->names))
            return row->name;
    struct mt_str digits = mt_str_tail(word, 1);
    uint64_t index;
    if (digits.size > 2 || !mt_take_uint(&digits, 10, &index) || digits.size)
        return (struct mt_register_name){0};
    for (const struct series *row = series; row < series + MT_COUNT(series); row++)
        if (row->processor == processor && row->letter == (word.data[0] | 0x20) &&
            index >= row->first && index <= row->last)
            return (struct mt_register_name){MT_NAMES_REGISTER,
                                             row->number + (unsigned)index - row->first, 0};
    return (struct mt_register_name){0};
}

struct mt_register_name mt_register_named(enum mt_processor processor, struct mt_str previous,
                                          struct mt_str word)
{
    if (mt_is_digit(word.data[0]))
        return (struct mt_register_name){0};
    if (mt_says_pc(previous, word))
        return look_up(processor, MT_STR("pc"));
    if (mt_is_one_of(previous, "link") && mt_is_one_of(word, "register"))
        return look_up(processor, MT_STR("lr"));
    struct mt_register_name name = look_up(processor, word);
    struct mt_str part = mt_last_part(word);
    return name.kind || part.size == word.size ? name : look_up(processor, part);
}
