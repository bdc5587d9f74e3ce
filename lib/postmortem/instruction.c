#include "postmortem/instruction.h"

#include "base/bits.h"
#include "base/cursor.h"

enum { ARM_PC = 15, NO_INDEX = MT_REGISTERS, RV_FIRST_COMPRESSED = 8 };

/* An access at base + (index << shift) + offset. */
struct access {
    bool loads;
    uint32_t size;
    unsigned base;
    uint32_t offset;
    unsigned index;
    unsigned shift;
};

static uint32_t count_bits(uint32_t value)
{
    return (uint32_t)__builtin_popcount(value);
}

static struct access at_offset(bool loads, uint32_t size, unsigned base, uint32_t offset)
{
    return (struct access){loads, size, base, offset, NO_INDEX, 0};
}

static uint32_t with_sign(bool adds, uint32_t offset)
{
    return adds ? offset : 0 - offset;
}

static struct access narrow_thumb_access(uint32_t code)
{
    static const uint8_t sizes[] = {4, 2, 1, 1, 4, 2, 1, 2};
    bool loads = mt_bits(code, 11, 11);
    unsigned base = mt_bits(code, 5, 3);
    switch (mt_bits(code, 15, 12)) {
    case 0x5:
        return (struct access){mt_bits(code, 11, 9) >= 3,
                               sizes[mt_bits(code, 11, 9)],
                               base,
                               0,
                               mt_bits(code, 8, 6),
                               0};
    case 0x6:
        return at_offset(loads, 4, base, mt_bits(code, 10, 6) * 4);
    case 0x7:
        return at_offset(loads, 1, base, mt_bits(code, 10, 6));
    case 0x8:
        return at_offset(loads, 2, base, mt_bits(code, 10, 6) * 2);
    case 0x9:
        return at_offset(loads, 4, MT_ARM_SP, mt_bits(code, 7, 0) * 4);
    case 0xB: /* push and pop */
        return at_offset(loads, mt_bits(code, 10, 9) == 2 ? 4 : 0, MT_ARM_SP,
                         loads ? 0 : 0 - 4 * count_bits(mt_bits(code, 8, 0)));
    case 0xC:
        return at_offset(loads, 4, mt_bits(code, 10, 8), 0);
    default:
        return (struct access){0};
    }
}

static struct access single_thumb_access(uint32_t first, uint32_t second)
{
    struct access access =
        at_offset(mt_bits(first, 4, 4), 1U << mt_bits(first, 6, 5), mt_bits(first, 3, 0), 0);
    if (mt_bits(first, 7, 7)) {
        access.offset = mt_bits(second, 11, 0);
    } else if (!mt_bits(second, 11, 11)) {
        access.index = mt_bits(second, 3, 0);
        access.shift = mt_bits(second, 5, 4);
    } else if (mt_bits(second, 10, 10)) {
        access.offset = with_sign(mt_bits(second, 9, 9), mt_bits(second, 7, 0));
    }
    return access;
}

static struct access wide_thumb_access(uint32_t first, uint32_t second)
{
    bool loads = mt_bits(first, 4, 4);
    unsigned base = mt_bits(first, 3, 0);
    bool before = mt_bits(first, 8, 8);
    bool adds = mt_bits(first, 7, 7);
    if (mt_bits(first, 15, 9) == 0x7C)
        return single_thumb_access(first, second);
    if (mt_bits(first, 15, 9) == 0x74 && !mt_bits(first, 6, 6)) /* several registers */
        return at_offset(loads, 4, base, before ? 0 - 4 * count_bits(second) : 0);
    bool is_pair = mt_bits(first, 15, 9) == 0x74 && (before || mt_bits(first, 5, 5));
    bool is_float =
        mt_bits(first, 15, 9) == 0x76 && mt_bits(second, 11, 9) == 5 && (before || adds);
    bool is_exclusive = mt_bits(first, 15, 5) == 0x742;
    if (is_exclusive)
        return at_offset(loads, 4, base, mt_bits(second, 7, 0) * 4);
    if (is_pair || is_float)
        return at_offset(loads, 4, base, before ? with_sign(adds, mt_bits(second, 7, 0) * 4) : 0);
    return (struct access){0};
}

static struct access compressed_riscv_access(uint32_t code)
{
    unsigned kind = mt_bits(code, 15, 13);
    bool loads = kind < 4;
    if (!(kind & 2)) /* not a word or a single float */
        return (struct access){0};
    if (mt_bits(code, 1, 0) == 0)
        return at_offset(loads, 4, RV_FIRST_COMPRESSED + mt_bits(code, 9, 7),
                         mt_bits(code, 12, 10) << 3 | mt_bits(code, 6, 6) << 2 |
                             mt_bits(code, 5, 5) << 6);
    if (mt_bits(code, 1, 0) != 2)
        return (struct access){0};
    return at_offset(loads, 4, MT_RV_SP,
                     loads ? mt_bits(code, 12, 12) << 5 | mt_bits(code, 6, 4) << 2 |
                                 mt_bits(code, 3, 2) << 6
                           : mt_bits(code, 12, 9) << 2 | mt_bits(code, 8, 7) << 6);
}

static struct access riscv_access(uint32_t code)
{
    if (mt_bits(code, 1, 0) != 3)
        return compressed_riscv_access(code);
    uint32_t size = 1U << mt_bits(code, 13, 12);
    unsigned base = mt_bits(code, 19, 15);
    uint32_t sign = mt_bits(code, 31, 31) << 12;
    switch (mt_bits(code, 6, 0)) {
    case 0x03:
    case 0x07:
        return at_offset(true, size, base, mt_bits(code, 31, 20) - sign);
    case 0x23:
    case 0x27:
        return at_offset(false, size, base,
                         (mt_bits(code, 31, 25) << 5 | mt_bits(code, 11, 7)) - sign);
    case 0x2F: /* atomic; only lr.w does not write */
        return at_offset(mt_bits(code, 31, 27) == 2, size, base, 0);
    default:
        return (struct access){0};
    }
}

static struct mt_operation operation_of(enum mt_processor processor, struct access access,
                                        const struct mt_registers *registers)
{
    if (!access.size || (processor == MT_CORTEX_M && access.base == ARM_PC))
        return (struct mt_operation){0};
    bool from_zero = processor == MT_RV32 && !access.base;
    bool indexed = access.index != NO_INDEX;
    return (struct mt_operation){
        .access = access.loads ? MT_READS : MT_WRITES,
        .has_address = (from_zero || registers->known[access.base]) &&
                       (!indexed || registers->known[access.index]),
        .address = (from_zero ? 0 : registers->values[access.base]) + access.offset +
                   (indexed ? registers->values[access.index] << access.shift : 0),
        .alignment = access.size,
        .uses_stack = access.base == mt_stack_pointer(processor),
    };
}

static struct mt_operation decode_thumb(uint32_t first, uint32_t second,
                                        const struct mt_registers *registers)
{
    bool is_wide = mt_bits(first, 15, 11) >= 0x1D;
    struct mt_operation operation = operation_of(
        MT_CORTEX_M, is_wide ? wide_thumb_access(first, second) : narrow_thumb_access(first),
        registers);
    unsigned divisor = mt_bits(second, 3, 0);
    operation.divides_by_zero = (first & 0xFFD0) == 0xFB90 && (second & 0xF0F0) == 0xF0F0 &&
                                registers->known[divisor] && !registers->values[divisor];
    /* udf, bkpt and udf.w */
    operation.is_trap =
        first >> 8 == 0xDE || first >> 8 == 0xBE || (first >> 4 == 0xF7F && second >> 12 == 0xA);
    return operation;
}

struct mt_operation mt_operation_decode(enum mt_processor processor, uint32_t code,
                                        const struct mt_registers *registers)
{
    uint32_t half = mt_bits(code, 15, 0);
    if (processor == MT_CORTEX_M)
        return decode_thumb(half, code >> 16, registers);
    struct mt_operation operation = operation_of(processor, riscv_access(code), registers);
    /* ebreak and unimp, each in both sizes */
    operation.is_trap = code == 0x00100073 || half == 0x9002 || code == 0xC0001073 || !half;
    return operation;
}

struct mt_operation mt_operation_at(const struct mt_device *device,
                                    const struct mt_registers *registers)
{
    uint32_t pc = registers->values[MT_PC];
    char bytes[4] = {0};
    /* A Cortex-M often has its vector table at 0, in the same section as its code. */
    bool is_null = !pc && device->program->processor == MT_CORTEX_M;
    if (is_null || !mt_image_is_code(device->program->image, pc))
        return (struct mt_operation){.is_wild = true};
    if (!mt_device_read(device, pc, bytes, 2))
        return (struct mt_operation){0};
    mt_device_read(device, pc + 2, bytes + 2, 2);
    uint32_t code = mt_cursor_u32(&(struct mt_cursor){.rest = {bytes, sizeof bytes}});
    struct mt_operation operation =
        mt_operation_decode(device->program->processor, code, registers);
    bool reads_program =
        operation.access == MT_READS && mt_device_read(device, operation.address, bytes, 1);
    operation.is_suspect =
        operation.has_address && (operation.address % operation.alignment ||
                                  !(reads_program || mt_device_is_ram(device, operation.address)));
    return operation;
}
