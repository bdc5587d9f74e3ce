#include "crash/calls.h"

#include "base/bits.h"

enum { MAX_BYTES_BACK = 4096 };

static uint32_t read_16(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8;
}

static uint32_t read_32(const unsigned char *bytes)
{
    return read_16(bytes) | read_16(bytes + 2) << 16;
}

static uint64_t sign_extend(uint32_t value, int bits)
{
    return (uint64_t)(int32_t)mt_signed_bits(value, bits);
}

static bool direct(struct mt_call *call, size_t size, uint64_t target, enum mt_call_check check)
{
    *call = (struct mt_call){size, true, target, check};
    return true;
}

static bool indirect(struct mt_call *call, size_t size)
{
    *call = (struct mt_call){.size = size};
    return true;
}

static bool is_wide_thumb(uint32_t half)
{
    return half >= 0xE800;
}

static bool is_wide_riscv(uint32_t half)
{
    return (half & 3) == 3;
}

/* Thumb and RISC-V mix instructions of one and two halfwords. A halfword that cannot start a wide
 * instruction always ends an instruction, so the halfwords since the last such one form pairs. */
static bool starts_instruction(struct mt_code code, uint64_t address, bool (*is_wide)(uint32_t))
{
    size_t back = 0;
    while (back + 2 <= MT_MIN(code.before, MAX_BYTES_BACK) &&
           is_wide(read_16(code.bytes - back - 2)))
        back += 2;
    return address % 2 == 0 && back % 4 == 0 && code.after >= 2;
}

static bool decode_thumb(struct mt_code code, uint64_t address, struct mt_call *call)
{
    if (!starts_instruction(code, address, is_wide_thumb))
        return false;
    uint32_t first = read_16(code.bytes);
    if ((first & 0xFF87) == 0x4780) /* BLX Rm */
        return indirect(call, 2);
    uint32_t second = code.after >= 4 ? read_16(code.bytes + 2) : 0;
    if ((first & 0xF800) != 0xF000 || (second & 0xC000) != 0xC000)
        return false;
    uint32_t flipped = first & 0x400 ? second : ~second;
    uint64_t offset = sign_extend(mt_bits_to(first, 10, 10, 24) | mt_bits_to(flipped, 13, 13, 23) |
                                      mt_bits_to(flipped, 11, 11, 22) |
                                      mt_bits_to(first, 9, 0, 12) | mt_bits_to(second, 10, 0, 1),
                                  25);
    if (second & 0x1000) /* BL */
        return direct(call, 4, address + 4 + offset, MT_CHECK_NOTHING);
    /* BLX to Arm code. Arm instructions that write the pc have the same bits. */
    return direct(call, 4, ((address + 4) & ~UINT64_C(3)) + offset, MT_CHECK_TARGET_IS_CODE);
}

static bool decode_arm(struct mt_code code, uint64_t address, struct mt_call *call)
{
    if (address % 4 || code.after < 4)
        return false;
    uint32_t word = read_32(code.bytes);
    uint64_t target = address + 8 + sign_extend(mt_bits_to(word, 23, 0, 2), 26);
    if ((word & 0x0FFFFFF0) == 0x012FFF30) /* BLX Rm */
        return indirect(call, 4);
    if (word >> 25 == 0x7D) /* BLX to Thumb code */
        return direct(call, 4, target + mt_bits_to(word, 24, 24, 1), MT_CHECK_TARGET_IS_CODE);
    /* A conditional BL has the same bits as many pairs of Thumb instructions. */
    return mt_bits(word, 27, 24) == 0xB &&
           direct(call, 4, target,
                  word >> 28 == 0xE ? MT_CHECK_TARGET_IS_CODE : MT_CHECK_TARGET_IS_FUNCTION);
}

static bool decode_aarch64(struct mt_code code, uint64_t address, struct mt_call *call)
{
    if (address % 4 || code.after < 4)
        return false;
    uint32_t word = read_32(code.bytes);
    if (word >> 26 == 0x25) /* BL */
        return direct(call, 4, address + sign_extend(mt_bits_to(word, 25, 0, 2), 28),
                      MT_CHECK_NOTHING);
    /* BLR, and its forms with pointer authentication. */
    return ((word & 0xFFFFFC1F) == 0xD63F0000 || (word & 0xFEFFF800) == 0xD63F0800) &&
           indirect(call, 4);
}

static bool decode_compressed_riscv(uint32_t half, uint64_t address, struct mt_call *call)
{
    if ((half & 0xF07F) == 0x9002 && half != 0x9002) /* C.JALR, but not C.EBREAK */
        return indirect(call, 2);
    uint32_t offset = mt_bits_to(half, 12, 12, 11) | mt_bits_to(half, 11, 11, 4) |
                      mt_bits_to(half, 10, 9, 8) | mt_bits_to(half, 8, 8, 10) |
                      mt_bits_to(half, 7, 7, 6) | mt_bits_to(half, 6, 6, 7) |
                      mt_bits_to(half, 5, 3, 1) | mt_bits_to(half, 2, 2, 5);
    /* C.JAL, whose bits mean C.ADDIW on a 64-bit processor. */
    return (half & 0xE003) == 0x2001 &&
           direct(call, 2, address + sign_extend(offset, 12), MT_CHECK_TARGET_IS_FUNCTION);
}

/* Only a jump that links to ra is a call. */
static bool decode_riscv(struct mt_code code, uint64_t address, struct mt_call *call)
{
    if (!starts_instruction(code, address, is_wide_riscv))
        return false;
    if (!is_wide_riscv(read_16(code.bytes)))
        return decode_compressed_riscv(read_16(code.bytes), address, call);
    uint32_t word = code.after >= 4 ? read_32(code.bytes) : 0;
    if ((word & 0xFFF) == 0x0EF) { /* JAL */
        uint32_t offset = mt_bits_to(word, 31, 31, 20) | mt_bits_to(word, 30, 21, 1) |
                          mt_bits_to(word, 20, 20, 11) | mt_bits_to(word, 19, 12, 12);
        return direct(call, 4, address + sign_extend(offset, 21), MT_CHECK_NOTHING);
    }
    if ((word & 0x7FFF) != 0x00E7) /* JALR */
        return false;
    uint32_t previous = code.before >= 4 ? read_32(code.bytes - 4) : 0;
    if ((previous & 0xFFF) != (mt_bits_to(word, 19, 15, 7) | 0x17)) /* AUIPC of the same register */
        return indirect(call, 4);
    return direct(
        call, 4, address - 4 + sign_extend(previous & 0xFFFFF000, 32) + sign_extend(word >> 20, 12),
        MT_CHECK_NOTHING);
}

static bool decode_xtensa(struct mt_code code, uint64_t address, struct mt_call *call)
{
    if (code.after < 3)
        return false;
    uint32_t word = read_16(code.bytes) | (uint32_t)code.bytes[2] << 16;
    if ((word & 0xFFF0CF) == 0x0000C0) /* CALLX0 to CALLX12 */
        return indirect(call, 3);
    /* CALL0 to CALL12. Only four bits tell them, and an instruction may start at any byte. */
    return (word & 0xF) == 5 &&
           direct(call, 3,
                  (address & ~UINT64_C(3)) + 4 + sign_extend(mt_bits_to(word, 23, 6, 2), 20),
                  MT_CHECK_TARGET_IS_FUNCTION);
}

static bool decode_x86(struct mt_code code, uint64_t address, struct mt_call *call)
{
    if (code.after >= 5 && code.bytes[0] == 0xE8)
        return direct(call, 5, address + 5 + sign_extend(read_32(code.bytes + 1), 32),
                      MT_CHECK_TARGET_IS_CODE);
    size_t prefix = code.after && code.bytes[0] == 0x41; /* for the registers r8 to r15 */
    const unsigned char *bytes = code.bytes + prefix;
    if (code.after < prefix + 2 || bytes[0] != 0xFF || mt_bits(bytes[1], 5, 3) != 2)
        return false;
    unsigned mode = bytes[1] >> 6;
    bool has_index = mode != 3 && (bytes[1] & 7) == 4;
    size_t size = prefix + 2 + has_index;
    if (size > code.after)
        return false;
    unsigned base = bytes[has_index ? 2 : 1] & 7;
    size += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return size <= code.after && indirect(call, size);
}

bool mt_call_decode(enum mt_instruction_set set, struct mt_code code, uint64_t address,
                    struct mt_call *call)
{
    static bool (*const decoders[])(struct mt_code, uint64_t, struct mt_call *) = {
        [MT_THUMB] = decode_thumb, [MT_ARM] = decode_arm,       [MT_AARCH64] = decode_aarch64,
        [MT_RISCV] = decode_riscv, [MT_XTENSA] = decode_xtensa, [MT_X86] = decode_x86};
    return decoders[set](code, address, call);
}
