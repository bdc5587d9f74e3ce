/* Tests the unwinder's decoders against the encodings that GNU as gives, and exception frames
 * against the Armv7-M and Armv8-M manuals. test_unwinding.py walks real stacks. */
#include "unit.h"
#include "unwind/code_effects.h"
#include "unwind/exception_frame.h"

enum { ADDRESS = 0x1000, NOT_SAVED = 1, RAM = 0x20000000 };

static struct mt_instruction decode(enum mt_processor processor, uint32_t bits)
{
    struct mt_instruction instruction;
    (processor == MT_CORTEX_M ? mt_thumb_decode : mt_rv32_decode)(bits, ADDRESS, &instruction);
    return instruction;
}

UNIT_TEST(instructions_move_the_stack_and_save_the_link)
{
    const struct {
        enum mt_processor processor;
        uint32_t bits;
        int32_t moved, link_at;
    } cases[] = {
        {MT_CORTEX_M, 0xB590, -12, -4},              /* push {r4, r7, lr} */
        {MT_CORTEX_M, 0x4FF0E92D, -36, -4},          /* push.w {r4-r11, lr} */
        {MT_CORTEX_M, 0xB0FF, -508, NOT_SAVED},      /* sub sp, #508 */
        {MT_CORTEX_M, 0x5D9CF5AD, -4992, NOT_SAVED}, /* sub.w sp, sp, #4992 */
        {MT_CORTEX_M, 0x2DBCF2AD, -700, NOT_SAVED},  /* subw sp, sp, #700 */
        {MT_CORTEX_M, 0x3D80F50D, 65536, NOT_SAVED}, /* add.w sp, sp, #0x10000 */
        {MT_CORTEX_M, 0x8B06ED2D, -24, NOT_SAVED},   /* vpush {d8-d10} */
        {MT_CORTEX_M, 0x8A01ECBD, 4, NOT_SAVED},     /* vpop {s16} */
        {MT_CORTEX_M, 0xED04F84D, -4, -4},           /* str.w lr, [sp, #-4]! */
        {MT_CORTEX_M, 0xFB04F85D, 4, NOT_SAVED},     /* ldr.w pc, [sp], #4 */
        {MT_CORTEX_M, 0x4E04E96D, -16, -12},         /* strd r4, lr, [sp, #-16]! */
        {MT_CORTEX_M, 0xBD10, 8, NOT_SAVED},         /* pop {r4, pc} */
        {MT_CORTEX_M, 0x0102E9DD, 0, NOT_SAVED},     /* ldrd r0, r1, [sp, #8] */
        {MT_RV32, 0x81010113, -2032, NOT_SAVED},     /* addi sp, sp, -2032 */
        {MT_RV32, 0x1141, -16, NOT_SAVED},           /* c.addi sp, -16 */
        {MT_RV32, 0x617D, 496, NOT_SAVED},           /* c.addi16sp sp, 496 */
        {MT_RV32, 0xFE142623, 0, -20},               /* sw ra, -20(s0) */
        {MT_RV32, 0xDF86, 0, 252},                   /* c.swsp ra, 252(sp) */
    };
    for (size_t i = 0; i < MT_COUNT(cases); i++) {
        struct mt_instruction instruction = decode(cases[i].processor, cases[i].bits);
        unsigned link = cases[i].processor == MT_CORTEX_M ? MT_ARM_LR : MT_RV_RA;
        int32_t moved = 0, link_at = NOT_SAVED;
        for (unsigned k = 0; k < instruction.count; k++) {
            struct mt_effect effect = instruction.effects[k];
            if (effect.kind == MT_EFFECT_ADD && effect.reg == mt_stack_pointer(cases[i].processor))
                moved = (int32_t)effect.number;
            if (effect.kind == MT_EFFECT_STORE && effect.reg == link)
                link_at = (int32_t)effect.number;
        }
        ck_assert_msg(moved == cases[i].moved && link_at == cases[i].link_at, "%#x gives %d and %d",
                      cases[i].bits, moved, link_at);
    }
}

UNIT_TEST(control_goes_where_the_assembler_sent_it)
{
    enum { FIXED = MT_OPERAND_ZERO };
    const struct {
        enum mt_processor processor;
        uint32_t bits;
        enum mt_flow flow;
        unsigned base;
        int32_t distance;
        bool is_conditional;
    } cases[] = {
        {MT_CORTEX_M, 0x4770, MT_FLOW_RETURN, 14, 0, false},             /* bx lr */
        {MT_CORTEX_M, 0x4718, MT_FLOW_JUMP, 3, 0, false},                /* bx r3 */
        {MT_CORTEX_M, 0x4790, MT_FLOW_CALL, 2, 0, false},                /* blx r2 */
        {MT_CORTEX_M, 0xF000E8DF, MT_FLOW_TABLE, 0, 0, false},           /* tbb [pc, r0] */
        {MT_CORTEX_M, 0xDE01, MT_FLOW_STOP, 0, 0, false},                /* udf #1 */
        {MT_CORTEX_M, 0xAFFEF43E, MT_FLOW_JUMP, FIXED, -0x1000, true},   /* beq.w */
        {MT_CORTEX_M, 0xBFFEF0FF, MT_FLOW_JUMP, FIXED, 0x100000, false}, /* b.w */
        {MT_CORTEX_M, 0xB308, MT_FLOW_JUMP, FIXED, 70, true},            /* cbz */
        {MT_CORTEX_M, 0xFF7EF7FF, MT_FLOW_CALL, FIXED, -0x100, false},   /* bl */
        {MT_CORTEX_M, 0xE7FD, MT_FLOW_JUMP, FIXED, -2, false},           /* b */
        {MT_RV32, 0x8082, MT_FLOW_RETURN, 1, 0, false},                  /* ret */
        {MT_RV32, 0x8782, MT_FLOW_JUMP, 15, 0, false},                   /* jr a5 */
        {MT_RV32, 0x9602, MT_FLOW_CALL, 12, 0, false},                   /* jalr a2 */
        {MT_RV32, 0x30200073, MT_FLOW_TRAP_RETURN, 0, 0, false},         /* mret */
        {MT_RV32, 0xB805, MT_FLOW_JUMP, FIXED, -2000, false},            /* c.j */
        {MT_RV32, 0x0002006F, MT_FLOW_JUMP, FIXED, 0x20000, false},      /* j */
        {MT_RV32, 0xDD05, MT_FLOW_JUMP, FIXED, -200, true},              /* c.beqz */
        {MT_RV32, 0x3AB54CE3, MT_FLOW_JUMP, FIXED, 3000, true},          /* blt */
        {MT_RV32, 0xF01FF0EF, MT_FLOW_CALL, FIXED, -0x100, false},       /* jal */
    };
    for (size_t i = 0; i < MT_COUNT(cases); i++) {
        struct mt_instruction instruction = decode(cases[i].processor, cases[i].bits);
        uint32_t target = cases[i].base == FIXED ? ADDRESS + (uint32_t)cases[i].distance : 0;
        ck_assert_msg(instruction.flow == cases[i].flow && instruction.base == cases[i].base &&
                          instruction.target == target &&
                          instruction.is_conditional == cases[i].is_conditional,
                      "%#x", cases[i].bits);
    }
    ck_assert_uint_eq(decode(MT_CORTEX_M, 0xBF06).makes_conditional, 3); /* itte eq */
}

/* Word i of RAM holds 2 * i, but for the first and the xPSR. The program is this test, which has
 * nothing at the device's addresses. */
static bool unstack(uint32_t exc_return, uint32_t first, unsigned status_at, uint32_t status,
                    size_t words, struct mt_registers *registers)
{
    struct mt_context context = {0};
    struct mt_program program = {.processor = MT_CORTEX_M};
    struct mt_device device = {.context = &context, .program = &program};
    char bytes[256];
    for (uint32_t at = 0; at < sizeof bytes; at++) {
        uint32_t word = !(at / 4) ? first : at / 4 == status_at ? status : at / 4 * 2;
        bytes[at] = (char)(word >> at % 4 * 8);
    }
    assert_ok(mt_image_open(&context, "/proc/self/exe", &program.image));
    assert_ok(mt_memory_add(&device.memory, RAM, (struct mt_str){bytes, words * 4}));
    mt_memory_finish(&device.memory);
    *registers = (struct mt_registers){0};
    bool found = mt_unstack_exception(&device, RAM, exc_return, registers);
    mt_device_deinit(&device);
    mt_image_close(program.image);
    mt_context_deinit(&context);
    return found;
}

UNIT_TEST(an_exception_frame_has_the_size_that_exc_return_and_the_padding_give)
{
    const struct {
        uint32_t exc_return;
        unsigned r0_at;
        uint32_t status, size;
    } cases[] = {
        {0xFFFFFFF9, 0, 0x01000000, 0x20},  {0xFFFFFFFD, 0, 0x01000200, 0x24},
        {0xFFFFFFED, 0, 0x01000000, 0x68},  {0xFFFFFFE1, 0, 0x0100020F, 0x6C},
        {0xFFFFFFBC, 0, 0x01000000, 0x20},  /* Armv8-M, not secure */
        {0xFFFFFFFC, 10, 0x01000000, 0x48}, /* from secure code to a handler that is not */
        {0xFFFFFFCD, 10, 0x01000200, 0x94}, /* tail-chained from such a handler, with floats */
    };
    for (size_t i = 0; i < MT_COUNT(cases); i++) {
        struct mt_registers registers;
        unsigned r0_at = cases[i].r0_at;
        bool has_floats = !(cases[i].exc_return & 0x10);
        ck_assert(
            unstack(cases[i].exc_return, 0xFEFA125B, r0_at + 7, cases[i].status, 64, &registers));
        ck_assert_uint_eq(registers.values[MT_ARM_SP], RAM + cases[i].size);
        ck_assert_uint_eq(registers.values[12] / 2, r0_at + 4);
        ck_assert_uint_eq(registers.values[MT_ARM_LR] / 2, r0_at + 5);
        ck_assert_uint_eq(registers.values[MT_PC] / 2, r0_at + 6);
        ck_assert_uint_eq(registers.values[11] / 2, r0_at ? 9 : 0);
        ck_assert_uint_eq(registers.values[MT_ARM_S0 + 15] / 2, has_floats ? r0_at + 23 : 0);
    }
}

UNIT_TEST(a_frame_that_is_cut_off_or_lacks_its_signature_is_refused)
{
    struct mt_registers registers;
    ck_assert(unstack(0xFFFFFFF9, 0, 7, 0x01000000, 8, &registers));
    ck_assert(!unstack(0xFFFFFFF9, 0, 7, 0x01000000, 7, &registers));
    ck_assert(!unstack(0xFFFFFFFC, 0, 17, 0x01000000, 64, &registers));
}
