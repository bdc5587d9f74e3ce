#include "ring/memory.h"

#include <assert.h>
#include <gelf.h>
#include <inttypes.h>

#include "base/cursor.h"
#include "base/number.h"

enum { HEX_DATA = 0, HEX_END = 1, HEX_SEGMENT = 2, HEX_LINEAR = 4 };
enum { HEX_FRAME_BYTES = 5, TITLE_LINES = 8, SAMPLE_BYTES = 4096 };

struct hex_record {
    unsigned char bytes[255 + HEX_FRAME_BYTES]; /* count, address, type, data, checksum */
};

static bool parse_record(struct mt_str line, struct hex_record *record)
{
    size_t size = line.size / 2;
    if (!mt_str_eat(&line, ":") || line.size % 2 || size < HEX_FRAME_BYTES ||
        size > sizeof record->bytes)
        return false;
    unsigned sum = 0;
    for (size_t i = 0; i < size; i++) {
        int high = mt_hex_digit(line.data[2 * i]);
        int low = mt_hex_digit(line.data[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        record->bytes[i] = (unsigned char)(high << 4 | low);
        sum += record->bytes[i];
    }
    return sum % 256 == 0 && record->bytes[0] == size - HEX_FRAME_BYTES;
}

bool mt_memory_is_hex(struct mt_str head)
{
    for (int i = 0; i < TITLE_LINES; i++) {
        mt_str_take(&head, mt_is_space);
        struct hex_record record = {0};
        if (parse_record(mt_str_trim(mt_str_take(&head, mt_is_within_line)), &record))
            return true;
    }
    return false;
}

/* The storage may still be reallocated, so this sets only the size of a region. */
struct mt_error *mt_memory_add(struct mt_memory *memory, uint64_t address, struct mt_str bytes)
{
    if (!memory->regions.count ||
        MT_VEC_LAST(&memory->regions)->address + MT_VEC_LAST(&memory->regions)->bytes.size !=
            address)
        MT_TRY(MT_VEC_PUSH(&memory->regions, (struct mt_memory_region){.address = address}));
    MT_VEC_LAST(&memory->regions)->bytes.size += bytes.size;
    mt_buf_add(&memory->storage, bytes);
    return mt_buf_error(&memory->storage);
}

struct mt_error *mt_memory_add_word(struct mt_memory *memory, uint64_t address, uint32_t word)
{
    char bytes[] = {(char)word, (char)(word >> 8), (char)(word >> 16), (char)(word >> 24)};
    return mt_memory_add(memory, address, (struct mt_str){bytes, sizeof bytes});
}

static struct mt_error *too_large(const char *name)
{
    return mt_error_new(
        "%s: the dump is larger than the limit of 1 GiB; dump only the RAM that holds the ring",
        name);
}

/* *base is the address that earlier lines have set. */
static struct mt_error *add_hex_line(const char *name, int64_t number, struct mt_str line,
                                     uint64_t *base, struct mt_memory *memory)
{
    mt_str_eat(&line, MT_BOM);
    if (memory->storage.size + memory->regions.count * sizeof *memory->regions.items >
        MT_MEMORY_LIMIT)
        return too_large(name);
    line = mt_str_trim(mt_str_split(&line, '\x1A')); /* 0x1A ends a DOS file. */
    if (!mt_str_starts(line, ":"))
        return NULL;
    struct hex_record record = {0};
    if (!parse_record(line, &record))
        return mt_error_new("%s:%" PRId64 ": this Intel HEX record has a wrong length or checksum; "
                            "dump the memory again",
                            name, number);
    const unsigned char *bytes = record.bytes;
    if (bytes[3] == HEX_SEGMENT || bytes[3] == HEX_LINEAR)
        *base = (uint64_t)(bytes[4] << 8 | bytes[5]) << (bytes[3] == HEX_LINEAR ? 16 : 4);
    else if (bytes[3] == HEX_END)
        *base = 0;
    else if (bytes[3] == HEX_DATA)
        MT_TRY(mt_memory_add(memory, *base + (uint64_t)(bytes[1] << 8 | bytes[2]),
                             (struct mt_str){(const char *)bytes + 4, bytes[0]}));
    return NULL;
}

static struct mt_error *read_hex(const char *name, struct mt_str text, struct mt_memory *memory)
{
    uint64_t base = 0;
    for (int64_t number = 1; text.size; number++)
        MT_TRY(add_hex_line(name, number, mt_take_line(&text).text, &base, memory));
    return NULL;
}

bool mt_memory_is_core(struct mt_str head)
{
    struct mt_str type = mt_str_head(mt_str_tail(head, EI_NIDENT), 2);
    return mt_str_starts(head, ELFMAG) && type.size == 2 &&
           (unsigned char)type.data[head.data[EI_DATA] == ELFDATA2MSB] == ET_CORE;
}

/* Adds each loadable segment as a region that points into the file. */
static struct mt_error *list_segments(const char *name, Elf *elf, struct mt_str file,
                                      struct mt_memory *segments)
{
    size_t count = 0;
    bool readable = elf && elf_getphdrnum(elf, &count) == 0 && count;
    for (size_t i = 0; readable && i < count; i++) {
        GElf_Phdr header;
        readable = gelf_getphdr(elf, (int)i, &header);
        if (!readable || header.p_type != PT_LOAD)
            continue;
        /* QEMU may give only the physical address. */
        struct mt_memory_region segment = {
            header.p_vaddr ? header.p_vaddr : header.p_paddr,
            mt_str_head(mt_str_tail(file, header.p_offset), header.p_filesz)};
        segments->cut_off |= segment.bytes.size < header.p_filesz;
        if (segment.bytes.size && segment.address <= UINT64_MAX - segment.bytes.size)
            MT_TRY(MT_VEC_PUSH(&segments->regions, segment));
    }
    return readable ? NULL
                    : mt_error_new("%s: the program headers of this ELF core file are cut off or "
                                   "damaged; save it again",
                                   name);
}

static int compare_addresses(const void *left, const void *right)
{
    const struct mt_memory_region *a = left;
    const struct mt_memory_region *b = right;
    return a->address != b->address ? MT_COMPARE(a->address, b->address)
                                    : MT_COMPARE(a->bytes.data, b->bytes.data);
}

/* A GDB that cannot unwind takes all memory from address 0 to the stack pointer for the stack, and
 * writes zeros from the first address that it cannot read. Other segments then contradict it. */
static bool drop_false_stack(struct mt_memory *segments)
{
    struct mt_memory_region *items = segments->regions.items, *stack = NULL;
    for (size_t i = 0; i < segments->regions.count; i++)
        if (!items[i].address && (!stack || items[i].bytes.size > stack->bytes.size))
            stack = &items[i];
    size_t budget = MT_MEMORY_LIMIT;
    for (size_t i = 0; stack && i < segments->regions.count; i++) {
        struct mt_str copy =
            mt_str_head(mt_str_tail(stack->bytes, items[i].address), items[i].bytes.size);
        if (&items[i] == stack || copy.size < items[i].bytes.size || copy.size > budget)
            continue;
        budget -= copy.size;
        if (!mt_str_equal(copy, items[i].bytes) && !copy.data[0] &&
            !memcmp(copy.data, copy.data + 1, copy.size - 1)) {
            *stack = items[--segments->regions.count];
            return true;
        }
    }
    return false;
}

/* Segments may come in any order, adjoin or overlap. */
static struct mt_error *join_segments(const char *name, struct mt_memory *segments,
                                      struct mt_memory *memory)
{
    MT_VEC_SORT(&segments->regions, compare_addresses);
    uint64_t end = 0;
    for (size_t i = 0; i < segments->regions.count; i++) {
        const struct mt_memory_region *segment = &segments->regions.items[i];
        uint64_t address = MT_MAX(segment->address, end);
        struct mt_str bytes = mt_str_tail(segment->bytes, address - segment->address);
        if (memory->storage.size + bytes.size > MT_MEMORY_LIMIT)
            return too_large(name);
        if (bytes.size)
            MT_TRY(mt_memory_add(memory, address, bytes));
        end = address + bytes.size;
    }
    return NULL;
}

static struct mt_error *read_core(const char *name, struct mt_str file, struct mt_memory *memory)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)file.data, file.size);
    struct mt_memory segments = {0};
    struct mt_error *error = list_segments(name, elf, file, &segments);
    memory->has_false_stack = !error && drop_false_stack(&segments);
    if (!error)
        error = join_segments(name, &segments, memory);
    memory->cut_off = segments.cut_off;
    mt_memory_deinit(&segments);
    elf_end(elf);
    return error;
}

void mt_memory_finish(struct mt_memory *memory)
{
    struct mt_cursor storage = {.rest = mt_buf_str(&memory->storage)};
    for (size_t i = 0; i < memory->regions.count; i++)
        memory->regions.items[i].bytes =
            mt_cursor_bytes(&storage, memory->regions.items[i].bytes.size);
}

struct mt_error *mt_memory_parse(const char *name, struct mt_str file, struct mt_memory *memory)
{
    assert(!memory->regions.count);
    if (file.size > MT_MEMORY_LIMIT)
        return too_large(name);
    if (mt_memory_is_core(file))
        MT_TRY(read_core(name, file, memory));
    else if (mt_memory_is_hex(mt_str_head(file, SAMPLE_BYTES)))
        MT_TRY(read_hex(name, file, memory));
    else
        return MT_VEC_PUSH(&memory->regions, (struct mt_memory_region){0, file});
    mt_memory_finish(memory);
    return NULL;
}

/* The text is nearly three times as large as its bytes, so it is not held. */
static struct mt_error *stream_hex(struct mt_input *input, struct mt_memory *memory)
{
    for (uint64_t base = 0;;) {
        struct mt_str line;
        MT_TRY(mt_input_line(input, &line));
        if (!line.data)
            break;
        MT_TRY(
            add_hex_line(mt_input_name(input), mt_input_line_number(input), line, &base, memory));
    }
    mt_memory_finish(memory);
    return NULL;
}

struct mt_error *mt_memory_read(struct mt_input *input, struct mt_memory *memory)
{
    struct mt_str file;
    MT_TRY(mt_input_peek(input, SAMPLE_BYTES, &file));
    if (!mt_memory_is_core(file) && mt_memory_is_hex(mt_str_head(file, SAMPLE_BYTES)))
        return stream_hex(input, memory);
    MT_TRY(mt_input_peek(input, MT_MEMORY_LIMIT + 1, &file));
    return mt_memory_parse(mt_input_name(input), file, memory);
}

struct mt_str mt_memory_at(const struct mt_memory *memory, uint64_t address)
{
    for (size_t i = 0; i < memory->regions.count; i++) {
        const struct mt_memory_region *region = &memory->regions.items[i];
        if (address >= region->address && address - region->address < region->bytes.size)
            return mt_str_tail(region->bytes, address - region->address);
    }
    return MT_STR("");
}

void mt_memory_deinit(struct mt_memory *memory)
{
    MT_VEC_FREE(&memory->regions);
    mt_buf_deinit(&memory->storage);
}
