#include "registry/helpers.h"

#include <assert.h>

#include "base/number.h"
#include "registry/ctype.h"
#include "registry/hex.h"
#include "registry/pointers.h"
#include "registry/printf.h"

static uint64_t as_long(const struct mt_call *call, uint64_t bits)
{
    return mt_integer_fit(bits, call->env->word_size, false);
}

static bool put_flags(struct mt_call *call, unsigned size)
{
    uint64_t left = mt_integer_fit(call->operands[0].bits, size, false);
    struct mt_str separator = MT_STR("");
    for (const struct mt_named_value *entry = call->names; entry && left; entry = entry->next) {
        uint64_t mask = mt_integer_fit(entry->value, size, false);
        /* The kernel prints the name of a zero mask whenever any bits remain. Like trace-cmd, we
         * skip it. */
        if (!mask || (left & mask) != mask)
            continue;
        left &= ~mask;
        mt_buf_add(call->text, separator);
        mt_buf_add(call->text, entry->name);
        separator = mt_until_nul(call->operands[1].bytes);
        if (call->text->size > MT_SCRATCH_BYTES)
            return false;
    }
    if (left) {
        mt_buf_add(call->text, separator);
        mt_put_address(call->text, left);
    }
    return true;
}

static bool print_flags(struct mt_call *call)
{
    return put_flags(call, call->env->word_size);
}

static bool print_flags_u64(struct mt_call *call)
{
    return put_flags(call, 8);
}

static bool put_symbolic(struct mt_call *call, unsigned size)
{
    uint64_t value = mt_integer_fit(call->operands[0].bits, size, false);
    const struct mt_named_value *entry = call->names;
    while (entry && mt_integer_fit(entry->value, size, false) != value)
        entry = entry->next;
    if (entry)
        call->result.bytes = entry->name;
    else
        mt_put_address(call->text, value);
    return true;
}

static bool print_symbolic(struct mt_call *call)
{
    return put_symbolic(call, call->env->word_size);
}

static bool print_symbolic_u64(struct mt_call *call)
{
    return put_symbolic(call, 8);
}

static bool put_hex(struct mt_call *call, const char *separator)
{
    struct mt_str bytes = call->operands[0].bytes;
    uint64_t count = call->operands[1].bits;
    mt_put_hex_bytes(call->text, mt_str_head(bytes, (size_t)count), separator);
    return bytes.data && count <= bytes.size;
}

static bool print_hex(struct mt_call *call)
{
    return put_hex(call, " ");
}

static bool print_hex_str(struct mt_call *call)
{
    return put_hex(call, "");
}

void mt_helper_put_array(struct mt_buf *out, struct mt_str bytes, unsigned item_size)
{
    assert(item_size >= 1 && item_size <= 8);
    mt_buf_char(out, '{');
    uint64_t item;
    for (size_t at = 0; mt_integer_read(bytes, at, mt_ctype_unsigned(item_size), &item);
         at += item_size) {
        mt_buf_puts(out, at ? "," : "");
        mt_put_address(out, item);
    }
    mt_buf_char(out, '}');
}

static bool print_array(struct mt_call *call)
{
    struct mt_str bytes = call->operands[0].bytes;
    uint64_t count = call->operands[1].bits, size = call->operands[2].bits;
    if (!bytes.data || !size || size > 8 || count > bytes.size / size)
        return false;
    mt_helper_put_array(call->text, mt_str_head(bytes, (size_t)(count * size)), (unsigned)size);
    return true;
}

static bool get_length(struct mt_call *call)
{
    call->result.bits = call->operands[0].bytes.size;
    return true;
}

static bool get_bitmask(struct mt_call *call)
{
    mt_put_bitmap(call->text, call->operands[0].bytes, call->operands[0].bytes.size * 8);
    return true;
}

static bool swap_16(struct mt_call *call)
{
    call->result.bits = __builtin_bswap16((uint16_t)call->operands[0].bits);
    return true;
}

static bool swap_32(struct mt_call *call)
{
    call->result.bits = __builtin_bswap32((uint32_t)call->operands[0].bits);
    return true;
}

static bool swap_64(struct mt_call *call)
{
    call->result.bits = __builtin_bswap64(call->operands[0].bits);
    return true;
}

static bool load_16(struct mt_call *call)
{
    return mt_integer_read(call->operands[0].bytes, 0, mt_ctype_unsigned(2), &call->result.bits);
}

/* Stands in for __builtin_constant_p. Both branches of a test on it compute the same value. */
static bool zero(struct mt_call *call)
{
    call->result.bits = 0;
    return true;
}

/* Reads the next argument of a trace_printk, as the kernel's vbin_printf packs them. */
static bool take_packed(struct mt_str packed, size_t *at, unsigned size, struct mt_value *value)
{
    size_t alignment = MT_MIN(size, 4);
    size_t start = (*at + alignment - 1) / alignment * alignment;
    *at = start + size;
    return mt_integer_read(packed, start, mt_ctype_unsigned(size), &value->bits);
}

static bool put_packed(struct mt_call *call, struct mt_conversion conversion, size_t *at)
{
    struct mt_str packed = call->operands[1].bytes;
    struct mt_value value = {0};
    for (unsigned stars = mt_conversion_stars(&conversion); stars; stars--) {
        if (!take_packed(packed, at, 4, &value))
            return false;
        mt_conversion_fill_star(&conversion, value.bits);
    }
    /* The kernel formats a %p that dereferences its pointer when it records the event. */
    if (conversion.letter == 'p' && conversion.extension.size &&
        !strchr("SsFfxKe", conversion.extension.data[0]))
        conversion = (struct mt_conversion){.letter = 's', .precision = -1};
    if (conversion.letter == 's') {
        value.bytes = mt_until_nul(mt_str_tail(packed, *at));
        *at += value.bytes.size + 1;
        if (*at > packed.size)
            return false;
    } else if (!take_packed(packed, at, conversion.size, &value)) {
        return false;
    }
    return mt_conversion_put(&conversion, value, &call->env->tables, call->text);
}

static bool print_packed(struct mt_call *call)
{
    struct mt_str format =
        mt_tables_string(&call->env->tables, as_long(call, call->operands[0].bits));
    if (!format.data)
        return false;
    for (size_t at = 0; format.size && call->text->size <= MT_SCRATCH_BYTES;) {
        struct mt_conversion conversion;
        mt_buf_add(call->text, mt_conversion_take(&format, call->env->word_size, &conversion));
        if (conversion.letter && !put_packed(call, conversion, &at))
            return false;
    }
    return true;
}

/* The HongMeng kernel is not public. These helpers imitate what OpenHarmony's converter prints. */
static bool hongmeng_state(struct mt_call *call)
{
    uint64_t state = call->operands[0].bits;
    call->result.bytes = state == 0       ? MT_STR("R")
                         : state == 1     ? MT_STR("S")
                         : state == 2     ? MT_STR("D")
                         : state == 0x10  ? MT_STR("X")
                         : state == 0x100 ? MT_STR("R+")
                                          : MT_STR("?");
    return true;
}

static bool hongmeng_task_name(struct mt_call *call)
{
    int64_t pid = (int64_t)call->operands[0].bits;
    if (pid) {
        call->result.bytes = mt_tables_task(&call->env->tables, pid);
        return true;
    }
    mt_buf_puts(call->text, "tppmgr-idle");
    if (call->env->cpu >= 0) {
        mt_buf_char(call->text, '-');
        mt_buf_int(call->text, call->env->cpu);
    }
    return true;
}

/* Prints the CPU affinity, and then the first `count` of these bit fields: load (which is stored
 * halved), group, restricted, expel, cgroup and flags. */
static bool put_schedinfo(struct mt_call *call, size_t count)
{
    static const unsigned widths[] = {10, 2, 1, 3, 5, 7};
    struct mt_cursor cursor = mt_cursor_at(call->operands[0].bytes, 0);
    mt_put_hex(call->text, mt_cursor_u32(&cursor), 1);
    uint32_t packed = mt_cursor_u32(&cursor);
    for (size_t i = 0; i < count; packed >>= widths[i++]) {
        mt_buf_char(call->text, ',');
        mt_buf_int(call->text, (packed & ((1U << widths[i]) - 1)) << (i == 0));
    }
    return !cursor.failed;
}

static bool hongmeng_schedinfo(struct mt_call *call)
{
    return put_schedinfo(call, 6);
}

static bool hongmeng_short_schedinfo(struct mt_call *call)
{
    return put_schedinfo(call, 4);
}

/* The names that start with mt_ are not the kernel's. The rewritten formats in compile.c use
 * them. */
static const struct mt_helper helpers[] = {
    {"__get_str", NULL, 1, 0, true},
    {"__get_rel_str", NULL, 1, 0, true},
    {"__get_dynamic_array", NULL, 1, 0, true},
    {"__get_rel_dynamic_array", NULL, 1, 0, true},
    {"__get_sockaddr", NULL, 1, 0, true},
    {"__get_rel_sockaddr", NULL, 1, 0, true},
    {"__get_dynamic_array_len", get_length, 1, 4, true},
    {"__get_rel_dynamic_array_len", get_length, 1, 4, true},
    {"__get_bitmask", get_bitmask, 1, 0, true},
    {"__get_rel_bitmask", get_bitmask, 1, 0, true},
    {"__get_cpumask", get_bitmask, 1, 0, true},
    {"__get_rel_cpumask", get_bitmask, 1, 0, true},
    {"__print_flags", print_flags, 2, 0, false},
    {"__print_flags_u64", print_flags_u64, 2, 0, false},
    {"__print_symbolic", print_symbolic, 1, 0, false},
    {"__print_symbolic_u64", print_symbolic_u64, 1, 0, false},
    {"__print_hex", print_hex, 2, 0, false},
    {"__print_hex_str", print_hex_str, 2, 0, false},
    {"__print_array", print_array, 3, 0, false},
    {"__builtin_expect", NULL, 1, 0, false},
    {"__builtin_constant_p", zero, 0, 4, false},
    {"__builtin_bswap16", swap_16, 1, 2, false},
    {"__builtin_bswap32", swap_32, 1, 4, false},
    {"__builtin_bswap64", swap_64, 1, 8, false},
    {"__fswab16", swap_16, 1, 2, false},
    {"__fswab32", swap_32, 1, 4, false},
    {"__fswab64", swap_64, 1, 8, false},
    {"__le16_to_cpup", load_16, 1, 2, false},
    {"hm_trace_tcb_state2str", hongmeng_state, 1, 0, false},
    {"hm_trace_tcb_unpack_schedinfo", hongmeng_schedinfo, 1, 0, false},
    {"trace_cmdline_of", hongmeng_task_name, 1, 0, false},
    {"mt_short_schedinfo", hongmeng_short_schedinfo, 1, 0, false},
    {"mt_print_packed", print_packed, 2, 0, false},
};

bool mt_helper_is_pure(const struct mt_helper *helper)
{
    return helper->run == print_flags || helper->run == print_symbolic ||
           helper->run == hongmeng_state;
}

const struct mt_helper *mt_helper_find(struct mt_str name)
{
    for (size_t i = 0; i < MT_COUNT(helpers); i++)
        if (mt_str_is(name, helpers[i].name))
            return &helpers[i];
    return NULL;
}

/* Kernels before 4.1 leave the names of enumerators in their formats. The values listed here have
 * never changed. */
bool mt_helper_constant(struct mt_str name, uint64_t *value)
{
    static const struct {
        const char *name;
        unsigned value;
    } constants[] = {
        {"NULL", 0},
        {"false", 0},
        {"true", 1},
        {"HI_SOFTIRQ", 0},
        {"TIMER_SOFTIRQ", 1},
        {"NET_TX_SOFTIRQ", 2},
        {"NET_RX_SOFTIRQ", 3},
        {"BLOCK_SOFTIRQ", 4},
        {"BLOCK_IOPOLL_SOFTIRQ", 5},
        {"IRQ_POLL_SOFTIRQ", 5},
        {"TASKLET_SOFTIRQ", 6},
        {"SCHED_SOFTIRQ", 7},
        {"HRTIMER_SOFTIRQ", 8},
        {"RCU_SOFTIRQ", 9},
        {"HRTIMER_NORESTART", 0},
        {"HRTIMER_RESTART", 1},
        {"HRTIMER_MODE_ABS", 0},
    };
    for (size_t i = 0; i < MT_COUNT(constants); i++) {
        if (mt_str_is(name, constants[i].name)) {
            *value = constants[i].value;
            return true;
        }
    }
    return false;
}
