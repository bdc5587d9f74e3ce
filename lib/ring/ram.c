/* Finds and decodes the rings in a dump of a device's RAM. */
#include <inttypes.h>

#include "base/cursor.h"
#include "base/number.h"
#include "ring/crash.h"
#include "ring/facts.h"
#include "ring/options.h"
#include "ring/reader.h"
#include "ring/ring.h"

/* These are the bytes of the ring's `magic` that follow the version, and its `names_magic`. */
#define RING_MAGIC "TR\xB7"
#define NAMES_MAGIC "NAM\x9E"
#define KERNEL_MAGIC "TBL\x9E"

enum {
    WIDE = 0x80,      /* in the version byte: pointers have 64 bits */
    NAME_REFUSED = 4, /* in a name's kind byte */
    NAMES_MAGIC_AT = 44,
    WIDE_NAMES_MAGIC_AT = 60,
    SAMPLE_BYTES = 4096,
    ALWAYS_SEARCHED = 1024 * 1024,
    MOST_SEARCHED = 256 * 1024 * 1024
};

enum { ELF_CLASS_AT = 4, ELF_32_BITS = 1, ELF_MACHINE_AT = 18, ELF_ARM = 40, ELF_RISCV = 243 };

struct ram {
    struct mt_dump_reader dump_reader;
    struct mt_input *input;
    struct mt_ring_facts *facts;
    struct mt_memory memory;
    size_t region; /* the search continues in this region, at `offset` */
    size_t offset;
    int64_t dumps;
};

/* Holds the members of the firmware's struct ring that are not copied straight into the dump. */
struct state {
    unsigned pointer_bits;
    uint64_t start;
    uint64_t used; /* the bytes from `start` to the head */
    uint64_t size;
    uint32_t half_laps;
    uint32_t continuations;
    struct mt_ring_record context; /* the task and interrupt as of the last event */
};

static uint64_t as_pointer(const struct state *state, uint64_t value)
{
    return state->pointer_bits == 64 ? value : (uint32_t)value;
}

static size_t find_ring(struct mt_str bytes, size_t from)
{
    for (size_t at = from;; at++) {
        size_t found = mt_str_find(mt_str_tail(bytes, at + 1), MT_STR(RING_MAGIC));
        if (found == MT_STR_NOWHERE)
            return found;
        at += found;
        size_t names_at = bytes.data[at] & WIDE ? WIDE_NAMES_MAGIC_AT : NAMES_MAGIC_AT;
        if (mt_str_starts(mt_str_tail(bytes, at + names_at), NAMES_MAGIC))
            return at;
    }
}

bool mt_ring_find_in_ram(struct mt_str bytes, size_t *offset, uint32_t *build_tag)
{
    enum { TAG_BEFORE_NAMES = 12 };
    *offset = find_ring(bytes, *offset);
    if (*offset == MT_STR_NOWHERE)
        return false;
    size_t names_at = bytes.data[*offset] & WIDE ? WIDE_NAMES_MAGIC_AT : NAMES_MAGIC_AT;
    struct mt_cursor cursor = mt_cursor_at(bytes, *offset + names_at - TAG_BEFORE_NAMES);
    *build_tag = mt_cursor_u32(&cursor);
    return true;
}

static struct mt_error *read_names(struct mt_cursor *cursor, struct mt_ring_dump *dump)
{
    size_t count = mt_cursor_u8(cursor);
    size_t length = mt_cursor_u8(cursor);
    size_t size = mt_cursor_u8(cursor);
    dump->core = mt_cursor_u8(cursor);
    for (size_t i = 0; i < count; i++) {
        struct mt_cursor entry = {.rest = mt_cursor_bytes(cursor, size)};
        uint32_t id = mt_cursor_u32(&entry);
        uint8_t kind = mt_cursor_u8(&entry);
        struct mt_str text = mt_cursor_bytes(&entry, length);
        dump->kernel.too_many_tasks |= (kind & NAME_REFUSED) != 0;
        if (!entry.failed)
            MT_TRY(mt_ring_dump_set_name(dump, kind, id, mt_str_split(&text, '\0')));
    }
    return NULL;
}

static struct mt_error *read_state(const char *name, struct mt_str bytes, struct state *state,
                                   struct mt_ring_dump *dump)
{
    struct mt_cursor cursor = {.rest = bytes};
    unsigned version = mt_cursor_u32(&cursor) & 0xFF;
    if (version % WIDE != MT_RING_VERSION)
        return mt_ring_version_error(name, version % WIDE);
    size_t width = version & WIDE ? 8 : 4;
    state->pointer_bits = (unsigned)width * 8;
    cursor = mt_cursor_at(bytes, width);
    uint64_t head = mt_cursor_uint(&cursor, width);
    state->start = mt_cursor_uint(&cursor, width);
    state->used = as_pointer(state, head - state->start);
    state->size = as_pointer(state, mt_cursor_uint(&cursor, width) - state->start);
    state->half_laps = mt_cursor_u32(&cursor);
    state->continuations = mt_cursor_u32(&cursor);
    dump->dropped = mt_cursor_u32(&cursor);
    dump->frequency = mt_cursor_u32(&cursor);
    dump->build_tag = mt_cursor_u32(&cursor);
    state->context = (struct mt_ring_record){.kind = MT_RING_CONTEXT, .a = mt_cursor_u32(&cursor)};
    state->context.b = mt_cursor_u16(&cursor) & 0xFFF;
    dump->bits = mt_cursor_u8(&cursor);
    dump->flags = mt_cursor_u8(&cursor);
    mt_cursor_u32(&cursor);
    MT_TRY(read_names(&cursor, dump));

    uint64_t size = state->size;
    uint64_t used = state->used;
    if (cursor.failed || !size || size > UINT32_MAX || used > size ||
        (size | used) % MT_RING_SLOT_BYTES || !dump->frequency || dump->bits < 8 || dump->bits > 32)
        return mt_error_new("%s: the ring's state is cut off or overwritten; dump all of RAM, and "
                            "look for a stack overflow or a stray write near ram_trace_ring",
                            name);
    return NULL;
}

/* The first switch and the first interrupt event name what ran before them. */
static void find_first_context(struct mt_ring_dump *dump)
{
    struct mt_ring_records *records = &dump->records;
    if (!dump->events) {
        mt_ring_records_deinit(records);
        return;
    }
    struct mt_ring_record *context = records->whole.items;
    for (size_t i = records->whole.count - 1; i > 0; i--) {
        const struct mt_ring_record *record = &records->whole.items[i];
        if (record->kind == MT_RING_SWITCH)
            context->a = record->a;
        else if (record->kind >= MT_RING_ISR_ENTER && record->kind <= MT_RING_RESUME)
            context->b = record->a;
    }
    /* A packed record takes the high 32 bits of its time from the record before it. If the next
     * record is packed, this assignment does not change those bits. */
    context->ticks = mt_ring_records_peek(records, (struct mt_ring_place){1, context->ticks}).ticks;
}

static struct mt_error *read_slots(const char *name, struct mt_str buffer,
                                   const struct state *state, struct mt_ring_dump *dump)
{
    size_t capacity = buffer.size / MT_RING_SLOT_BYTES;
    size_t head = state->used / MT_RING_SLOT_BYTES;
    uint64_t laps = ((uint64_t)state->half_laps + (head != capacity)) / 2;
    size_t count = laps ? capacity : head;
    size_t first = laps ? head : 0;
    /* The device may have been halted while a new event was overwriting the oldest slot. */
    bool skip_oldest =
        count == capacity &&
        (dump->flags & (MT_RING_RUNNING | MT_RING_STOP_WHEN_FULL)) == MT_RING_RUNNING;

    MT_TRY(mt_ring_records_add(&dump->records, state->context));
    struct mt_ring_slots slots = {0};
    uint32_t mask = UINT32_MAX >> (32 - dump->bits);
    for (size_t i = skip_oldest; i < count; i++) {
        struct mt_cursor slot = mt_cursor_at(buffer, (first + i) % capacity * MT_RING_SLOT_BYTES);
        uint32_t value = mt_cursor_u32(&slot);
        uint32_t word = mt_cursor_u32(&slot);
        if (!mt_ring_is_continuation(word)) {
            MT_TRY(mt_ring_dump_add(dump, &slots));
            slots.ticks += (value - (uint32_t)slots.ticks) & mask;
        } else if (!slots.count) {
            continue;
        }
        if (!mt_ring_ticks_fit(dump, slots.ticks))
            return mt_error_new(
                "%s: the ring's timestamps span more than a century; check timestamp_frequency",
                name);
        mt_ring_slots_add(&slots, word, value);
    }
    MT_TRY(mt_ring_dump_add(dump, &slots));
    find_first_context(dump);
    int64_t kept = dump->events + dump->unknown + dump->torn;
    if (laps || skip_oldest)
        dump->overwritten =
            MT_MAX((int64_t)(laps * capacity + head) - state->continuations - kept, 0);
    return NULL;
}

/* Reads the kernel's table at `address` if it belongs to the ring at `ring`. One that is left from
 * before a reset does not, because the ring does not link back to it. */
static struct mt_error *try_table(const struct mt_memory *memory, const struct state *state,
                                  uint64_t ring, uint64_t address, struct mt_ring_dump *dump)
{
    struct mt_cursor cursor = mt_cursor_at(mt_memory_at(memory, address), sizeof KERNEL_MAGIC - 1);
    uint32_t own_address = mt_cursor_u32(&cursor);
    uint64_t ring_at =
        as_pointer(state, address + (uint64_t)mt_sign_extend(mt_cursor_u32(&cursor), 32));
    uint64_t link_at =
        as_pointer(state, address + (uint64_t)mt_sign_extend(mt_cursor_u32(&cursor), 32));
    struct mt_cursor link = {.rest = mt_memory_at(memory, link_at)};
    uint64_t linked = mt_cursor_uint(&link, state->pointer_bits / 8);
    if (cursor.failed || link.failed || ring_at != ring || (uint32_t)linked != own_address)
        return NULL;
    struct mt_ring_stacks stacks = {memory, address - linked};
    return mt_ring_kernel_table_read_ram(&dump->kernel, cursor.rest, &stacks);
}

static struct mt_error *read_table(const struct mt_memory *memory, const struct state *state,
                                   uint64_t ring, struct mt_ring_dump *dump)
{
    for (size_t i = 0; i < memory->regions.count; i++) {
        const struct mt_memory_region *region = &memory->regions.items[i];
        for (size_t at = 0; !dump->kernel.tasks.count && !dump->kernel.objects.count; at++) {
            size_t found = mt_str_find(mt_str_tail(region->bytes, at), MT_STR(KERNEL_MAGIC));
            if (found == MT_STR_NOWHERE)
                break;
            at += found;
            MT_TRY(try_table(memory, state, ring, region->address + at, dump));
        }
    }
    return mt_ring_dump_adopt_names(dump);
}

static struct mt_error *cut_off(const struct ram *self)
{
    return mt_error_new("%s: this ELF core file is cut off, and the rest holds no whole ring; save "
                        "or copy it again",
                        mt_input_name(self->input));
}

static struct mt_error *read_ring(const struct ram *self, uint64_t address,
                                  struct mt_ring_dump *dump)
{
    const char *name = mt_input_name(self->input);
    struct state state = {0};
    MT_TRY(read_state(name, mt_memory_at(&self->memory, address), &state, dump));
    uint32_t size = (uint32_t)state.size;
    struct mt_str buffer = mt_memory_at(&self->memory, as_pointer(&state, address + state.start));
    if (buffer.size < size && self->memory.cut_off)
        return cut_off(self);
    if (buffer.size < size)
        return mt_error_new(
            "%s: the ring's state is at 0x%" PRIx64 ", but its %s bytes of events start "
            "%s bytes from there and are not all in the dump; dump a range that holds "
            "both, or both regions as Intel HEX",
            name, address, mt_label_count(size).text,
            mt_label_count(mt_sign_extend(state.start, state.pointer_bits)).text);
    MT_TRY(read_slots(name, mt_str_head(buffer, size), &state, dump));
    MT_TRY(read_table(&self->memory, &state, address, dump));
    dump->id = (uint32_t)address;
    dump->flags |= MT_RING_FROZEN; /* This makes the report show the last call stacks. */
    return NULL;
}

static bool is_core_of_microcontroller(struct mt_str file)
{
    struct mt_cursor cursor = mt_cursor_at(file, ELF_MACHINE_AT);
    unsigned machine = mt_cursor_u16(&cursor);
    return mt_memory_is_core(file) && file.data[ELF_CLASS_AT] == ELF_32_BITS &&
           (machine == ELF_ARM || machine == ELF_RISCV);
}

static struct mt_error *read_memory(struct ram *self)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(self->input, SAMPLE_BYTES, &head));
    self->facts->has_crash |= is_core_of_microcontroller(head);
    MT_TRY(mt_memory_read(self->input, &self->memory));
    for (size_t i = 0; i < self->memory.regions.count; i++)
        self->facts->has_crash |= mt_ring_crash_is_in(self->memory.regions.items[i].bytes);
    return NULL;
}

static struct mt_error *next_ring(struct mt_dump_reader *dump_reader, struct mt_ring_dump *dump,
                                  bool *found)
{
    struct ram *self = (struct ram *)dump_reader;
    if (!self->dumps)
        MT_TRY(read_memory(self));
    for (*found = false; self->region < self->memory.regions.count;
         self->region++, self->offset = 0) {
        const struct mt_memory_region *region = &self->memory.regions.items[self->region];
        size_t at = find_ring(region->bytes, self->offset);
        if (at != MT_STR_NOWHERE) {
            *found = true;
            self->offset = at + 1;
            dump->number = ++self->dumps;
            return read_ring(self, region->address + at, dump);
        }
    }
    if (self->dumps)
        return NULL;
    if (self->memory.cut_off)
        return cut_off(self);
    return mt_error_new(
        "%s: there is no ring in this memory; dump all of a little-endian device's RAM after "
        "ram_trace_init() has run",
        mt_input_name(self->input));
}

static void close_ram(struct mt_dump_reader *dump_reader)
{
    mt_memory_deinit(&((struct ram *)dump_reader)->memory);
    free(dump_reader);
}

static struct mt_error *open_ram(struct mt_input *input, const struct mt_read_options *options,
                                 struct mt_source *source, struct mt_reader **out)
{
    struct mt_ring_facts *facts;
    MT_TRY(mt_ring_facts_of(source, &facts));
    struct ram *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct ram){.dump_reader = {next_ring, close_ram}, .input = input, .facts = facts};
    return mt_ring_reader_open(&self->dump_reader, options, source, out);
}

/* Text in UTF-16 has many zero bytes too, but unlike RAM, it has no runs of them. */
static bool looks_binary(struct mt_str head)
{
    bool has_mark = mt_str_starts(head, "\xFF\xFE") || mt_str_starts(head, "\xFE\xFF");
    if (has_mark && mt_str_find(head, MT_STR("\0\0\0\0")) == MT_STR_NOWHERE)
        return false;
    size_t controls = 0;
    for (size_t i = 0; i < head.size; i++)
        controls += (unsigned char)head.data[i] < '\t' || head.data[i] == '\xFF';
    return controls * 50 > head.size;
}

struct mt_error *mt_ring_probe_ram_start(struct mt_input *input, bool *matches)
{
    struct mt_str bytes;
    MT_TRY(mt_input_peek(input, ALWAYS_SEARCHED, &bytes));
    *matches = mt_memory_is_core(bytes) || mt_memory_is_hex(mt_str_head(bytes, SAMPLE_BYTES)) ||
               find_ring(bytes, 0) != MT_STR_NOWHERE;
    return NULL;
}

static struct mt_error *probe_ram(struct mt_input *input, bool *matches)
{
    MT_TRY(mt_ring_probe_ram_start(input, matches));
    struct mt_str bytes;
    MT_TRY(mt_input_peek(input, ALWAYS_SEARCHED, &bytes));
    if (!*matches && looks_binary(bytes)) {
        MT_TRY(mt_input_peek(input, MOST_SEARCHED, &bytes));
        *matches = find_ring(bytes, 0) != MT_STR_NOWHERE || mt_ring_crash_is_in(bytes);
    }
    return NULL;
}

const struct mt_format mt_ring_ram_format = {
    .name = "ram",
    .family = "ring",
    .binary = true,
    .options = {&mt_ring_option_group},
    .probe = probe_ram,
    .open = open_ram,
};
