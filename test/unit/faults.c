/* Tests the meaning of fault registers against the Armv7-M and RISC-V manuals, and the decoding of
 * instructions against the encodings that GNU as gives. */
#include "postmortem/instruction.h"
#include "unit.h"

static void expect_words(struct mt_fault_status status, const char *words)
{
    struct mt_fault_meaning meaning = mt_fault_status_explain(&status);
    ck_assert_int_eq(!meaning.reason, !words);
    if (!words)
        return;
    struct mt_buf text = {0};
    mt_fault_meaning_put(&text, meaning);
    ck_assert_str_eq(mt_buf_c_str(&text), words);
    mt_buf_deinit(&text);
}

static struct mt_fault_status cortex_m(uint32_t cfsr, uint32_t hfsr)
{
    struct mt_fault_status status = {0};
    mt_fault_status_set(&status, MT_CFSR, cfsr);
    mt_fault_status_set(&status, MT_HFSR, hfsr);
    mt_fault_status_set(&status, MT_MMFAR, 0x20000100);
    mt_fault_status_set(&status, MT_BFAR, 0x30000000);
    return status;
}

static struct mt_fault_status riscv(uint32_t mcause, uint32_t mtval)
{
    struct mt_fault_status status = {0};
    mt_fault_status_set(&status, MT_MCAUSE, mcause);
    mt_fault_status_set(&status, MT_MTVAL, mtval);
    return status;
}

UNIT_TEST(an_address_register_counts_only_with_its_valid_bit)
{
    expect_words(cortex_m(0x8200, 0x40000000), "precise bus error accessing 0x30000000");
    expect_words(cortex_m(0x0200, 0x40000000), "precise bus error");
    expect_words(cortex_m(0x0082, 0), "memory protection fault accessing 0x20000100");
    expect_words(cortex_m(0x0400, 0), "imprecise bus error");
    expect_words(cortex_m(0x02000000, 0), "division by zero");
    expect_words(cortex_m(0, 0x40000000), "hard fault");
    expect_words(cortex_m(0, 0), NULL);
}

UNIT_TEST(a_failure_to_stack_is_the_second_fault)
{
    struct mt_fault_status status = cortex_m(0x9200, 0x40000000);
    expect_words(status, "precise bus error accessing 0x30000000");
    ck_assert_uint_eq(mt_fault_status_explain(&status).traits, MT_FAULT_STACKING);
}

UNIT_TEST(interrupts_ecalls_and_the_state_after_a_reset_are_no_faults)
{
    expect_words(riscv(7, 0x30000000), "store access fault writing 0x30000000");
    expect_words(riscv(0x38000005, 4), "load access fault reading 0x00000004");
    expect_words(riscv(2, 0xC0001073), "illegal instruction");
    expect_words(riscv(0x80000007, 0), NULL);
    expect_words(riscv(11, 0), NULL);
    expect_words(riscv(0, 0), NULL);
}

enum { BASE = 0x1000, INDEX = 8, SP = 0x2000 };

struct row {
    uint32_t code;
    enum mt_access access;
    uint32_t address;
};

static struct mt_registers some_registers(enum mt_processor processor)
{
    struct mt_registers registers = {0};
    mt_register_set(&registers, processor == MT_CORTEX_M ? 2 : 10, BASE);
    mt_register_set(&registers, 3, INDEX);
    mt_register_set(&registers, 4, 0);
    mt_register_set(&registers, mt_stack_pointer(processor), SP);
    return registers;
}

static void expect_accesses(enum mt_processor processor, const struct row *rows, size_t count)
{
    struct mt_registers registers = some_registers(processor);
    for (size_t i = 0; i < count; i++) {
        struct mt_operation operation = mt_operation_decode(processor, rows[i].code, &registers);
        ck_assert_msg(operation.access == rows[i].access && operation.address == rows[i].address &&
                          operation.has_address == (rows[i].access != MT_NO_ACCESS),
                      "%08x accesses %x", rows[i].code, operation.address);
    }
}

UNIT_TEST(thumb_loads_and_stores_give_their_addresses)
{
    static const struct row rows[] = {
        {0x6151, MT_WRITES, BASE + 20},           /* str r1, [r2, #20] */
        {0x78D1, MT_READS, BASE + 3},             /* ldrb r1, [r2, #3] */
        {0x80D1, MT_WRITES, BASE + 6},            /* strh r1, [r2, #6] */
        {0x5ED1, MT_READS, BASE + INDEX},         /* ldrsh r1, [r2, r3] */
        {0x9102, MT_WRITES, SP + 8},              /* str r1, [sp, #8] */
        {0xB530, MT_WRITES, SP - 12},             /* push {r4, r5, lr} */
        {0xBD10, MT_READS, SP},                   /* pop {r4, pc} */
        {0xC203, MT_WRITES, BASE},                /* stmia r2!, {r0, r1} */
        {0x87FFF8C2, MT_WRITES, BASE + 2047},     /* str.w r8, [r2, #2047] */
        {0x8C04F852, MT_READS, BASE - 4},         /* ldr r8, [r2, #-4] */
        {0x8B04F842, MT_WRITES, BASE},            /* str r8, [r2], #4 */
        {0x8023F852, MT_READS, BASE + 4 * INDEX}, /* ldr.w r8, [r2, r3, lsl #2] */
        {0x4FF0E92D, MT_WRITES, SP - 36},         /* push.w {r4-r11, lr} */
        {0x0102E942, MT_WRITES, BASE - 8},        /* strd r0, r1, [r2, #-8] */
        {0x1001E842, MT_WRITES, BASE + 4},        /* strex r0, r1, [r2, #4] */
        {0x0A04ED02, MT_WRITES, BASE - 16},       /* vstr s0, [r2, #-16] */
        {0x8B04ED2D, MT_WRITES, SP - 16},         /* vpush {d8-d9} */
        {0x4408, MT_NO_ACCESS, 0},                /* add r0, r1 */
        {0xBE01, MT_NO_ACCESS, 0},                /* bkpt 1 */
        {0x0B10EC51, MT_NO_ACCESS, 0},            /* vmov r0, r1, d0 */
    };
    expect_accesses(MT_CORTEX_M, rows, MT_COUNT(rows));
}

UNIT_TEST(riscv_loads_and_stores_give_their_addresses)
{
    static const struct row rows[] = {
        {0xD16C, MT_WRITES, BASE + 100},     /* c.sw a1, 100(a0) */
        {0x414C, MT_READS, BASE + 4},        /* c.lw a1, 4(a0) */
        {0xC786, MT_WRITES, SP + 204},       /* c.swsp ra, 204(sp) */
        {0x40BA, MT_READS, SP + 140},        /* c.lwsp ra, 140(sp) */
        {0xFEB50EA3, MT_WRITES, BASE - 3},   /* sb a1, -3(a0) */
        {0x80055583, MT_READS, BASE - 2048}, /* lhu a1, -2048(a0) */
        {0x00B02823, MT_WRITES, 16},         /* sw a1, 16(zero) */
        {0x00C525AF, MT_WRITES, BASE},       /* amoadd.w a1, a2, (a0) */
        {0x100525AF, MT_READS, BASE},        /* lr.w a1, (a0) */
        {0x4505, MT_NO_ACCESS, 0},           /* c.li a0, 1 */
        {0x6505, MT_NO_ACCESS, 0},           /* c.lui a0, 1 */
    };
    expect_accesses(MT_RV32, rows, MT_COUNT(rows));
}

UNIT_TEST(a_division_is_by_zero_only_if_its_divisor_is_known_to_be)
{
    struct mt_registers registers = some_registers(MT_CORTEX_M);
    ck_assert(mt_operation_decode(MT_CORTEX_M, 0xF0F4FB91, &registers).divides_by_zero);
    ck_assert(!mt_operation_decode(MT_CORTEX_M, 0xF0F3FBB1, &registers).divides_by_zero);
    registers.known[4] = false;
    ck_assert(!mt_operation_decode(MT_CORTEX_M, 0xF0F4FB91, &registers).divides_by_zero);
}
