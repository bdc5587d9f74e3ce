#include "crash/labels.h"

#include <elf.h>

#include "crash/words.h"

static bool is_data_register(struct mt_str previous, struct mt_str word)
{
    struct mt_str number = word;
    struct mt_str letters = mt_str_take(&number, mt_is_alpha);
    if (mt_str_take(&number, mt_is_digit).size && !number.size) /* "s12" or "s[12]" */
        return mt_is_one_of(letters.size ? letters : previous, "r a s t x w v d q f fa fs ft");
    return mt_is_one_of(word,
                        "sp fp ip sb sl gp tp msp psp msplim psplim psr xpsr apsr ipsr cpsr spsr "
                        "fpscr cfsr hfsr dfsr afsr bfsr ufsr mmfsr sfsr bfar mmfar mmar sfar "
                        "dfar shcsr icsr vtor vbar primask faultmask basepri control mcause "
                        "mstatus mtval mtvec mtvt mscratch mhartid mie mip scause sstatus stval "
                        "stvec sscratch satp ps sar exccause excvaddr vecbase lbeg lend lcount");
}

static bool names_count(struct mt_str previous, struct mt_str part)
{
    if (mt_is_one_of(part, "at from"))
        return mt_is_one_of(previous, "bytes");
    return mt_is_one_of(part,
                        "size len length count cnt counter cyccnt cycle cycles bytes used usage "
                        "total priority prio tick ticks time timestamp uptime version crc crc32 "
                        "checksum");
}

static bool names_quantity(struct mt_str previous, struct mt_str part)
{
    if (mt_is_one_of(part, "addr address"))
        return mt_is_one_of(previous, "fault access data memory");
    return mt_is_one_of(part, "free left max min status state flag flags mask code value val type "
                              "reason cause error err errno id tid pid mem base top limit offset");
}

bool mt_says_pc(struct mt_str previous, struct mt_str word)
{
    return (mt_is_one_of(previous, "program") && mt_is_one_of(word, "counter")) ||
           mt_is_one_of(word, "program_counter programcounter") ||
           (mt_is_one_of(previous, "instruction") && mt_is_one_of(word, "addr address"));
}

enum mt_label_role mt_role_after(enum mt_label_role role, struct mt_str previous,
                                 struct mt_str word, uint16_t machine)
{
    struct mt_str part = mt_last_part(word);
    if (mt_is_one_of(part, "pc r15 epc epc1 mepc sepc elr") || mt_says_pc(previous, word))
        return MT_ROLE_PC;
    if (mt_is_one_of(part, "lr r14 ra x30") || (machine == EM_XTENSA && mt_is_one_of(part, "a0")) ||
        (machine == EM_RISCV && mt_is_one_of(part, "x1")) ||
        (mt_is_one_of(previous, "link") && mt_is_one_of(word, "register")))
        return MT_ROLE_RETURN;
    if (mt_is_one_of(word, "backtrace addr2line callstack stacktrace traceback") ||
        mt_is_one_of(part, "backtrace dumpstack") ||
        (mt_is_one_of(previous, "call stack") && mt_is_one_of(word, "stack trace")))
        return MT_ROLE_BACKTRACE;
    if (role == MT_ROLE_PC || role == MT_ROLE_RETURN || role == MT_ROLE_REGISTER)
        return role;
    if (is_data_register(previous, part))
        return MT_ROLE_REGISTER;
    if (role == MT_ROLE_BACKTRACE)
        return role;
    if (mt_is_one_of(part, "entry handler callback cb function func fn isr"))
        return MT_ROLE_FUNCTION;
    if (names_count(previous, part))
        return MT_ROLE_COUNT;
    if (names_quantity(previous, part))
        return MT_ROLE_QUANTITY;
    if (mt_is_one_of(part, "at from addr address location caller frame trace bt"))
        return MT_ROLE_PLACE;
    /* An index, as in "frame 2:", keeps the role. */
    return mt_is_digit(word.data[0]) ? role : MT_ROLE_UNKNOWN;
}

bool mt_is_restart(struct mt_str line)
{
    return mt_str_has(line, "Rebooting") || mt_str_has(line, "*** Booting ") ||
           (mt_str_has(line, "rst:0x") && mt_str_has(line, "boot:"));
}
