/* The layouts are those of each system's printing code; the values are made up. */
#include "crash/register_dump.h"

#include <elf.h>

#include "unit.h"

static struct mt_register_scan scanned(uint16_t machine, const char *text)
{
    struct mt_register_scan scan = {.keeps_memory = true};
    for (struct mt_str rest = mt_str_of(text); rest.size;)
        assert_ok(mt_register_scan_line(&scan, machine, mt_take_line(&rest).text));
    mt_register_scan_end(&scan);
    return scan;
}

#define ASSERT_KNOWN(set, number, value)                                                           \
    ck_assert_msg((set).known[number] && (set).values[number] == (value), #number " is %#x",       \
                  (set).values[number])
#define ASSERT_REGISTER(number, value) ASSERT_KNOWN(scan.last.registers, number, value)
#define ASSERT_STATUS(number, value) ASSERT_KNOWN(scan.last.status, number, value)

static void assert_word(const struct mt_register_scan *scan, size_t index, uint32_t address,
                        uint32_t value)
{
    ck_assert_uint_lt(index, scan->last.words.count);
    ck_assert_uint_eq(scan->last.words.items[index].address, address);
    ck_assert_uint_eq(scan->last.words.items[index].value, value);
}

#define OS(text) "[00:00:01.250,000] \033[1;31m<err> os: " text "\033[0m\r\n"
#define ZEPHYR_REGISTERS(pc)                                                                       \
    OS("r0/a1:  0x00000001  r1/a2:  0x00000002  r2/a3:  0x00000003")                               \
    OS("r3/a4:  0x00000004 r12/ip:  0x0000000c r14/lr:  0x000004f1")                               \
    OS(" xpsr:  0x61000000")                                                                       \
    OS("s[ 0]:  0x3f800000  s[ 1]:  0x00000000")                                                   \
    OS("r10/v7: 0x0000000a  r11/v8: 0x0000000b    psp:  0x20001f00")                               \
    OS("EXC_RETURN: 0xfffffffd")                                                                   \
    OS("Faulting instruction address (r15/pc): " pc)                                               \
    OS("Current thread: 0x20000100 (main)")
#define ZEPHYR_BUS_FAULT                                                                           \
    OS("***** HARD FAULT *****")                                                                   \
    OS("  Fault escalation (see below)")                                                           \
    OS("***** BUS FAULT *****")                                                                    \
    OS("  Precise data bus error")                                                                 \
    OS("  BFAR Address: 0x30000000") ZEPHYR_REGISTERS("0x00000512")

UNIT_TEST(zephyr_gives_its_status_in_words)
{
    struct mt_register_scan scan = scanned(EM_ARM, ZEPHYR_BUS_FAULT);
    ck_assert_int_eq(scan.count, 1);
    ASSERT_REGISTER(1, 2);
    ASSERT_REGISTER(11, 11);
    ASSERT_REGISTER(12, 12);
    ASSERT_REGISTER(MT_ARM_LR, 0x4F1);
    ASSERT_REGISTER(MT_PC, 0x512);
    ASSERT_REGISTER(MT_PSP, 0x20001F00);
    ASSERT_REGISTER(MT_EXC_RETURN, 0xFFFFFFFD);
    ASSERT_STATUS(MT_CFSR, 0x8200);
    ASSERT_STATUS(MT_HFSR, 0x40000000);
    ASSERT_STATUS(MT_BFAR, 0x30000000);
    ASSERT_STATUS(MT_IPSR, 3);
    ck_assert_uint_eq(scan.last.words.count, 0);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(a_later_fault_inherits_nothing)
{
    struct mt_register_scan scan =
        scanned(EM_ARM, ZEPHYR_BUS_FAULT OS("***** MPU FAULT *****")
                            OS("  Stacking error (context area might be not valid)")
                                ZEPHYR_REGISTERS("0x00000600"));
    ck_assert_int_eq(scan.count, 2);
    ASSERT_REGISTER(MT_PC, 0x600);
    ASSERT_STATUS(MT_CFSR, 0x10);
    ck_assert(!scan.last.status.known[MT_BFAR]);
    ASSERT_KNOWN(*mt_register_scan_first_status(&scan), MT_CFSR, 0x8200);
    mt_register_scan_deinit(&scan);

    scan = scanned(EM_ARM, ZEPHYR_BUS_FAULT ZEPHYR_REGISTERS("0x00000700"));
    ASSERT_REGISTER(MT_PC, 0x700);
    ck_assert_ptr_null(mt_fault_status_explain(&scan.last.status).reason);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(a_fault_that_is_cut_off_is_told_of)
{
    struct mt_register_scan scan =
        scanned(EM_ARM, ZEPHYR_BUS_FAULT OS("***** USAGE FAULT *****") OS("  Division by zero"));
    ASSERT_STATUS(MT_CFSR, 0x8200);
    ck_assert_int_eq(scan.later_line, 14);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(zephyr_prints_mcause_in_decimal_and_mtval_in_hexadecimal)
{
    struct mt_register_scan scan =
        scanned(EM_RISCV, "E:  mcause: 13, Load page fault\nE:   mtval: 10\n"
                          "E:      a0: 00000001    t0: 00000005\n"
                          "E:      a3: 00000003    t3: 0000001c\n"
                          "E:      sp: 80004f00\nE:      ra: 80000120\nE:    mepc: 80000200\n"
                          "E: mstatus: 00001880\nE: \nE:      s5: 00000015   s11: 0000001b\n"
                          "E: call trace:\nE:       0: fp: 80004f10   ra: 80000200\n"
                          "E:       1: fp: 80004f20   ra: 80000120\n"
                          "E:       2: sp: 80004f30   ra: 80000100\n");
    ck_assert_int_eq(scan.count, 1);
    ck_assert_int_eq(scan.later_line, 0);
    ASSERT_STATUS(MT_MCAUSE, 13);
    ASSERT_STATUS(MT_MTVAL, 16);
    ASSERT_REGISTER(MT_PC, 0x80000200);
    ASSERT_REGISTER(MT_RV_RA, 0x80000120);
    ASSERT_REGISTER(MT_RV_SP, 0x80004F00);
    for (unsigned i = 5; i < 32; i++)
        if (i == 5 || i == 21 || i == 27 || i == 28)
            ASSERT_REGISTER(i, i);
    ck_assert(!scan.last.registers.known[8]);
    mt_register_scan_deinit(&scan);
}

#define RT_THREAD(pc, status)                                                                      \
    "psr: 0x01000000\nr00: 0x00000000\nr09: 0x00000009\nr10: 0xdeadbeef\n lr: 0x08000131\n"        \
    " pc: " pc "\nhard fault on thread: main\r\n\r\n"                                              \
    "thread   pri  status      sp     stack size max used left tick  error\n"                      \
    "-------- ---  ------- ---------- ----------  ------  ---------- ---\n"                        \
    "tidle0    31  ready   0x00000058 0x00000100    34%   0x00000020 000\n" status

UNIT_TEST(rt_thread_prints_a_part_of_cfsr_below_its_threads)
{
    struct mt_register_scan scan = scanned(
        EM_ARM, RT_THREAD("0x08000100", "usage fault:\nSCB_CFSR_UFSR:0x200 DIVBYZERO \n") RT_THREAD(
                    "0x08000200", "bus fault:\nSCB_CFSR_BFSR:0x82 PRECISERR SCB->BFAR:3000000C\n"));
    ck_assert_int_eq(scan.count, 2);
    ASSERT_REGISTER(9, 9);
    ASSERT_REGISTER(MT_PC, 0x08000200);
    ck_assert(!scan.last.registers.known[MT_ARM_SP]);
    ASSERT_STATUS(MT_CFSR, 0x8200);
    ASSERT_STATUS(MT_BFAR, 0x3000000C);
    ASSERT_KNOWN(*mt_register_scan_first_status(&scan), MT_CFSR, 0x02000000);
    ck_assert_uint_eq(scan.last.words.count + scan.last.stack.count, 0);
    mt_register_scan_deinit(&scan);
}

#define CM_BACKTRACE(address)                                                                      \
    "  addr: " address "    data: 08000123\n  addr: 20001ffc    data: 00000007\n=====\n"           \
    "  R0 : 00000000  R1 : 00000001  R2 : 00000002  R3 : 00000003\n"                               \
    "  R12: 0000000c  LR : 08000131  PC : 08000200  PSR: 21000000\n=====\n"                        \
    "Bus fault is caused by precise data access violation\n"                                       \
    "The bus fault occurred address is 30000000\n"                                                 \
    "Show more call stack info by run: addr2line -e fw.elf -afpiC 08000200 08000130 08000122\n"

UNIT_TEST(cm_backtrace_prints_the_stack_first)
{
    struct mt_register_scan scan =
        scanned(EM_ARM, CM_BACKTRACE("20001000") CM_BACKTRACE("20001ff8"));
    ck_assert_int_eq(scan.count, 2);
    ck_assert_uint_eq(scan.last.words.count, 2);
    assert_word(&scan, 0, 0x20001FF8, 0x08000123);
    assert_word(&scan, 1, 0x20001FFC, 7);
    ASSERT_REGISTER(MT_XPSR, 0x21000000);
    ASSERT_STATUS(MT_CFSR, 0x8200);
    ASSERT_STATUS(MT_BFAR, 0x30000000);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(cm_backtrace_may_print_chinese)
{
    struct mt_register_scan scan =
        scanned(EM_ARM, "  LR : 08000131  PC : 08000200\n发生总线错误，原因：不精确的数据总线错误\n"
                        "发生存储器管理错误的地址：00000010\n");
    ASSERT_STATUS(MT_CFSR, 0x480);
    ASSERT_STATUS(MT_MMFAR, 0x10);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(nuttx_calls_r7_or_r11_fp)
{
    struct mt_register_scan scan =
        scanned(EM_ARM, "arm_hardfault: \tBASEPRI: 00000000 PRIMASK: 00000001 IPSR: 00000003\n"
                        "arm_hardfault: \tCFSR: 00010000 HFSR: 40000000 DFSR: 00000000\n"
                        "up_dump_register: R4: 00000004 R5: 00000005 R6: 00000006  FP: 00000007\n"
                        "up_dump_register: R8: 00000008 SB: 00000009 SL: 0000000a R11: 0000000b\n"
                        "up_dump_register: IP: 0000000c SP: 20002020 LR: 08000131  PC: 08000200\n"
                        "dump_stackinfo: User Stack:\ndump_stackinfo:   base: 0x20001800\n"
                        "dump_stackinfo:   size: 00002048\ndump_stackinfo:     sp: 0x20002028\n"
                        "stack_dump: 0x20002000: 00000010 00000011\n"
                        "[   12.000100] stack_dump: 0x20002008: 00000012 00000013\n");
    ck_assert_int_eq(scan.count, 1);
    for (unsigned i = 4; i <= 12; i++)
        ASSERT_REGISTER(i, i);
    ASSERT_REGISTER(MT_ARM_SP, 0x20002020);
    ASSERT_STATUS(MT_CFSR, 0x10000);
    ck_assert_uint_eq(scan.last.words.count, 4);
    assert_word(&scan, 3, 0x2000200C, 0x13);
    mt_register_scan_deinit(&scan);

    scan = scanned(EM_ARM,
                   "R0: 00000000 00000001 00000002 00000003 00000004 00000005 00000006 00000007\n"
                   "R8: 00000008 00000009 0000000a 0000000b 0000000c 0000000d 0000000e 08000200\n");
    for (unsigned i = 0; i < 15; i++)
        ASSERT_REGISTER(i, i);
    ASSERT_REGISTER(MT_PC, 0x08000200);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(nuttx_prints_the_pc_of_a_risc_v_twice)
{
    struct mt_register_scan scan = scanned(
        EM_RISCV, "EXCEPTION: Load access fault. MCAUSE: 00000005, EPC: 80000200, MTVAL: 00000010\n"
                  "PANIC!!! Exception = 00000005\nEPC: 80000200\nS0: 00000008 S1: 00000009\n"
                  "SP: 80004000 FP: 00000008 TP: 00000004 RA: 80000120\n");
    ck_assert_int_eq(scan.count, 1);
    ASSERT_STATUS(MT_MCAUSE, 5);
    ASSERT_REGISTER(MT_RV_RA, 0x80000120);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(mbed_splits_cfsr_and_lists_threads)
{
    struct mt_register_scan scan = scanned(
        EM_ARM, "++ MbedOS Fault Handler ++\n\nFaultType: HardFault\n\nContext:\nR0   : 00000000\n"
                "SP   : 20002070\nLR   : 00000B21\nPC   : 00000C00\nxPSR : 61000000\n"
                "HFSR : 40000000\nMMFSR: 00000082\nBFSR : 00000004\nUFSR : 00000100\n"
                "MMFAR: 00000010\nMode : Thread\nStack: PSP\n\nLocation: 0x5CD1\n"
                "Current Thread: main Id: 0x20001D88 Entry: 0x5E73 StackSize: 0x1000 "
                "StackMem: 0x20001020 SP: 0x2002FF90\n");
    ck_assert_int_eq(scan.count, 1);
    ASSERT_REGISTER(MT_ARM_SP, 0x20002070);
    ASSERT_STATUS(MT_CFSR, 0x01000482);
    ASSERT_STATUS(MT_IPSR, 3);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(esp_idf_has_the_faulting_core_first)
{
    struct mt_register_scan scan =
        scanned(EM_RISCV, "I (31) app: t1: 25\nabort() was called at PC 0x42000111 on core 0\n"
                          "Core  0 register dump:\n"
                          "MEPC    : 0x40380400  RA      : 0x40384000  SP      : 0x3fc8f000\n"
                          "--- 0x40380400: panic_abort at panic.c:452\n"
                          "T1      : 0x00000006  S0/FP   : 0x00000008  S10     : 0x0000001a\n"
                          "MSTATUS : 0x00001881  MTVEC   : 0x40380001  MCAUSE  : 0x00000007\n\n"
                          "Stack memory:\n3fc8f000: 0x00000001 0x42000222\n"
                          "Backtrace: 0x42000100:0x3fc8f000 0x42000200:0x3fc8f010\n"
                          "Core  1 register dump:\nMEPC    : 0x40380999  RA      : 0x40380888\n"
                          "3fc9f000: 0x00000001 0x42000333\nRebooting...\n"
                          "rst:0x3 (RTC_SW_SYS_RST),boot:0xc\nSaved PC:0x40381000\n");
    ck_assert_int_eq(scan.count, 1);
    ASSERT_REGISTER(MT_PC, 0x40380400);
    ASSERT_REGISTER(6, 6);
    ASSERT_REGISTER(8, 8);
    ASSERT_REGISTER(26, 26);
    ck_assert_uint_eq(scan.last.words.count, 2);
    assert_word(&scan, 1, 0x3FC8F004, 0x42000222);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(a_handwritten_handler_may_print_without_padding)
{
    struct mt_register_scan scan =
        scanned(EM_ARM, "[Hard fault handler - all numbers in hex]\nLR = fffffff9\nR0 = 0\n"
                        "stacked_r1 = a\nLR [R14] = 8000131  subroutine call return address\n"
                        "PC [R15] = 8000200  program counter\nPSR = 21000000\nCFSR = 400\n");
    ck_assert_int_eq(scan.count, 1);
    ASSERT_REGISTER(0, 0);
    ASSERT_REGISTER(1, 10);
    ASSERT_REGISTER(MT_ARM_LR, 0x8000131);
    ASSERT_REGISTER(MT_EXC_RETURN, 0xFFFFFFF9);
    ASSERT_REGISTER(MT_PC, 0x8000200);
    ASSERT_STATUS(MT_CFSR, 0x400);
    ASSERT_STATUS(MT_IPSR, 3);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(names_may_stand_above_their_values)
{
    struct mt_register_scan scan =
        scanned(EM_ARM, "[00000120] R0       LR       PC\n[00000121] 00000001 08000131 08000200\n"
                        "[00000122] Stack:\n[00000123] 00000010 00000011\n[00000124] 00000012\n"
                        "done\n00000013\n");
    ASSERT_REGISTER(0, 1);
    ASSERT_REGISTER(MT_PC, 0x08000200);
    ck_assert_uint_eq(scan.last.words.count, 0);
    ck_assert_uint_eq(scan.last.stack.count, 3);
    ck_assert_uint_eq(scan.last.stack.items[2], 0x12);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(damage_shifts_no_word_to_another_address)
{
    struct mt_register_scan scan =
        scanned(EM_ARM, "PC=08000200 LR=08000131\n20000000: 00000001 0000002 00000003\n"
                        "20000010: 00000004 20000020: 00000005 0000\n"
                        "20000030: 00000006 \xFF\xFE 00000007\n");
    ck_assert_uint_eq(scan.last.words.count, 4);
    assert_word(&scan, 0, 0x20000000, 1);
    assert_word(&scan, 1, 0x20000010, 4);
    assert_word(&scan, 2, 0x20000020, 5);
    assert_word(&scan, 3, 0x20000030, 6);
    mt_register_scan_deinit(&scan);
}

UNIT_TEST(a_pc_alone_does_not_replace_a_fault)
{
    struct mt_register_scan scan =
        scanned(EM_ARM, "PC=08000200 LR=08000131\n*** Booting Zephyr OS\nsent to pc: 1200\n");
    ck_assert_int_eq(scan.count, 1);
    ASSERT_REGISTER(MT_PC, 0x08000200);
    mt_register_scan_deinit(&scan);
}
