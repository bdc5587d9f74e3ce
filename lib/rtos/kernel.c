#include "rtos/kernel.h"

#include <inttypes.h>

#include "base/cursor.h"

enum {
    MOST_NAME_BYTES = 64,
    MOST_STACK_BYTES = 16 << 20,
    XPSR_THUMB = 1 << 24,
};

/* Tasks and their members */

struct mt_rtos_task *mt_rtos_task_at(const struct mt_rtos_tasks *tasks, uint32_t address)
{
    for (size_t i = 0; i < tasks->list.count; i++)
        if (tasks->list.items[i].address == address)
            return &tasks->list.items[i];
    return NULL;
}

struct mt_error *mt_rtos_task_add(struct mt_rtos_tasks *tasks, uint32_t address,
                                  struct mt_rtos_task **task)
{
    MT_TRY(MT_VEC_COVER(&tasks->list, tasks->list.count));
    *task = MT_VEC_LAST(&tasks->list);
    (*task)->address = address;
    (*task)->stack_size = (*task)->stack_used = -1;
    return NULL;
}

bool mt_rtos_number(const struct mt_device *device, struct mt_device_value value, const char *path,
                    int64_t *number)
{
    return mt_value_integer(device, path ? mt_value_member(device, value, path) : value, number);
}

uint32_t mt_rtos_word(const struct mt_device *device, struct mt_device_value value,
                      const char *path)
{
    int64_t number;
    return mt_rtos_number(device, value, path, &number) ? (uint32_t)number : 0;
}

bool mt_rtos_offset(const struct mt_device *device, const char *type_name, const char *path,
                    uint32_t *offset)
{
    enum { ANYWHERE = 0x1000 };
    struct mt_device_value member =
        mt_value_member(device, mt_value_at(device, type_name, ANYWHERE), path);
    if (member.lack)
        return false;
    *offset = member.address - ANYWHERE;
    return true;
}

void mt_rtos_put_name(const struct mt_device *device, struct mt_device_value value,
                      const char *path, struct mt_buf *text)
{
    size_t before = text->size;
    if (!mt_value_string(device, path ? mt_value_member(device, value, path) : value,
                         MOST_NAME_BYTES, text))
        text->size = before;
}

/* Names of objects */

/* A part of a variable. */
struct part {
    struct mt_buf path;         /* such as "ports[1].lock"; empty if there is no variable */
    const struct mt_type *type; /* NULL if it is not known */
    uint64_t offset;            /* of the address that is sought, in this part */
    unsigned depth;
};

static struct mt_error *find_variable(const struct mt_device *device, uint32_t address,
                                      struct part *part)
{
    struct mt_str name;
    *part = (struct part){.path = part->path};
    part->path.size = 0;
    MT_TRY(mt_image_variable_at(device->program->image, address, &name, &part->offset));
    /* GCC appends ".0" or ".lto_priv.0" to some statics. */
    mt_buf_add(&part->path, mt_str_split(&name, '.'));
    if (part->path.size) {
        struct mt_device_value value = mt_value_global(device, mt_buf_c_str(&part->path));
        if (!value.lack && value.in_memory && value.address == address - part->offset)
            part->type = value.type;
    }
    return mt_buf_error(&part->path);
}

static bool is_array_of_numbers(const struct mt_type *type)
{
    return type && type->kind == MT_TYPE_ARRAY &&
           (type->element->kind == MT_TYPE_UNSIGNED || type->element->kind == MT_TYPE_SIGNED);
}

/* Moves to the element or member that holds the address. An array of numbers is plain memory, such
 * as a heap or a stack, and has no parts. */
static bool descend(struct part *part)
{
    const struct mt_type *type = part->type;
    if (!type || is_array_of_numbers(type))
        return false;
    if (type->kind == MT_TYPE_ARRAY && type->element->size) {
        mt_buf_printf(&part->path, "[%" PRIu64 "]", part->offset / type->element->size);
        part->offset %= type->element->size;
        part->type = type->element;
        part->depth++;
        return true;
    }
    for (size_t i = 0; type->kind == MT_TYPE_STRUCT && i < type->count; i++) {
        const struct mt_member *member = &type->members[i];
        if (part->offset - member->bit_offset / 8 < member->type->size) {
            if (member->name.size)
                mt_buf_printf(&part->path, ".%.*s", MT_STR_ARG(member->name));
            part->offset -= member->bit_offset / 8;
            part->type = member->type;
            part->depth++;
            return true;
        }
    }
    return false;
}

struct mt_error *mt_rtos_array_size(const struct mt_device *device, uint32_t address,
                                    uint32_t *size)
{
    struct part part = {0};
    struct mt_error *error = find_variable(device, address, &part);
    while (descend(&part))
        continue;
    bool found = !part.offset && is_array_of_numbers(part.type);
    *size = found && part.type->size <= UINT32_MAX - address ? (uint32_t)part.type->size : 0;
    mt_buf_deinit(&part.path);
    return error;
}

static struct mt_error *name_container(const struct mt_device *device, uint32_t address,
                                       struct mt_buf *name)
{
    struct part part = {0};
    struct mt_error *error = find_variable(device, address, &part);
    while (part.type && (part.offset || part.type->kind == MT_TYPE_ARRAY) && descend(&part))
        continue;
    if (!part.offset && !is_array_of_numbers(part.type))
        mt_buf_add(name, mt_buf_str(&part.path));
    mt_buf_deinit(&part.path);
    return error;
}

/* Whether a part can be the program's own handle. Kernels begin their names with an underscore, and
 * keep what a task waits for in a pointer to void, a link of a list, or Zephyr's pended_on.
 * Allocators point to bytes. */
static struct mt_error *check_handle(const struct mt_device *device, const struct part *part,
                                     bool *is_handle)
{
    struct mt_str path = mt_buf_str(&part->path);
    *is_handle = part->type && part->type->kind == MT_TYPE_POINTER && !mt_str_starts(path, "_") &&
                 !mt_str_ends(path, ".next") && !mt_str_ends(path, ".prev") &&
                 !mt_str_ends(path, ".pended_on");
    if (!*is_handle)
        return NULL;
    const struct mt_type *target;
    MT_TRY(mt_debug_pointee(device->program->debug, part->type, &target));
    *is_handle = target ? target->size != 1 : !mt_str_has(path, ".");
    return NULL;
}

struct mt_error *mt_rtos_name_handle(const struct mt_device *device, uint32_t address,
                                     struct mt_buf *name)
{
    struct part part = {0};
    struct mt_error *error = NULL;
    unsigned depth = UINT32_MAX;
    for (size_t i = 0; i < device->memory.regions.count; i++) {
        const struct mt_memory_region *region = &device->memory.regions.items[i];
        struct mt_cursor words = mt_cursor_at(region->bytes, -region->address % 4);
        while (!error && depth && words.rest.size >= 4) {
            uint64_t place = region->address + (region->bytes.size - words.rest.size);
            if (mt_cursor_u32(&words) != address)
                continue;
            bool is_handle = false;
            error = find_variable(device, (uint32_t)place, &part);
            while (descend(&part))
                continue;
            if (!error && part.depth < depth)
                error = check_handle(device, &part, &is_handle);
            if (is_handle) {
                depth = part.depth;
                name->size = 0;
                mt_buf_add(name, mt_buf_str(&part.path));
            }
        }
    }
    mt_buf_deinit(&part.path);
    return error;
}

struct mt_error *mt_rtos_put_object(const struct mt_device *device, const char *kind,
                                    struct mt_str name, uint32_t address, struct mt_buf *text)
{
    struct mt_buf found = {0};
    mt_buf_add(&found, name);
    struct mt_error *error = found.size ? NULL : name_container(device, address, &found);
    if (!error && !found.size && address)
        error = mt_rtos_name_handle(device, address, &found);
    if (found.size) {
        mt_buf_printf(text, "%s '", kind);
        mt_buf_add(text, mt_buf_str(&found));
        mt_buf_char(text, '\'');
    } else {
        mt_buf_printf(text, "%s at 0x%08" PRIx32, kind, address);
    }
    if (!error)
        error = mt_buf_error(&found);
    mt_buf_deinit(&found);
    return error ? error : mt_buf_error(text);
}

/* Lists */

static bool has_node(const struct mt_rtos_nodes *nodes, uint32_t node)
{
    for (size_t i = 0; i < nodes->list.count; i++)
        if (nodes->list.items[i] == node)
            return true;
    return false;
}

/* Adds the nodes from *node on. If the end is not reached, *fault says what is wrong with *node. */
static struct mt_error *follow(const struct mt_device *device, const struct mt_rtos_list *list,
                               uint32_t link_offset, struct mt_rtos_nodes *nodes, uint32_t *node,
                               const char **fault)
{
    *fault = NULL;
    while (*node != list->end || (list->is_ring && *node && !nodes->list.count)) {
        uint32_t next;
        if (!*node || *node % 4)
            *fault = "is not a valid address";
        else if (has_node(nodes, *node))
            *fault = "leads back into the list";
        else if (!mt_device_word(device, (uint64_t)*node + link_offset, &next))
            *fault = "is not in the dump";
        else if (list->is_node && !list->is_node(device, *node, list->data))
            *fault = "is not an intact entry";
        else if (nodes->list.count == MT_MOST_LIST_NODES)
            *fault = "makes the list too long to be real";
        else
            MT_TRY(MT_VEC_PUSH(&nodes->list, *node));
        if (*fault)
            return NULL;
        *node = next;
    }
    return NULL;
}

struct mt_error *mt_rtos_walk(struct mt_device *device, const struct mt_rtos_list *list,
                              struct mt_rtos_nodes *nodes)
{
    uint32_t node = list->first;
    const char *fault;
    nodes->list.count = 0;
    MT_TRY(follow(device, list, list->next_offset, nodes, &node, &fault));
    nodes->is_whole = !fault;
    if (!fault)
        return NULL;
    MT_TRY(mt_device_note(device,
                          "%s is cut short by a link to 0x%08" PRIx32 ", which %s; tasks may be "
                          "missing",
                          list->what, node, fault));
    node = list->last;
    return node ? follow(device, list, list->previous_offset, nodes, &node, &fault) : NULL;
}

/* Stacks */

bool mt_rtos_fills_stacks(const struct mt_device *device, const struct mt_rtos_tasks *tasks,
                          uint32_t fill)
{
    for (size_t i = 0; i < tasks->list.count; i++) {
        uint32_t words[4], low = tasks->list.items[i].stack.low;
        if (low && mt_device_read(device, low, words, sizeof words) && words[0] == fill &&
            words[1] == fill && words[2] == fill && words[3] == fill)
            return true;
    }
    return false;
}

/* Finds the lowest word of a stack that has changed. Returns false if the dump ends before it. */
static bool find_peak(const struct mt_device *device, struct mt_stack_bounds stack, uint32_t fill,
                      uint32_t *peak)
{
    uint32_t word;
    for (*peak = stack.low; stack.high - *peak >= 4; *peak += 4) {
        if (!mt_device_word(device, *peak, &word))
            return false;
        if (word != fill)
            break;
    }
    return true;
}

void mt_rtos_measure_stack(const struct mt_device *device, struct mt_rtos_task *task, uint32_t sp,
                           uint32_t fill, bool is_filled)
{
    struct mt_stack_bounds *stack = &task->stack;
    if (!stack->low || stack->high <= stack->low || stack->high - stack->low > MOST_STACK_BYTES)
        stack->high = 0;
    if (!stack->low)
        return;
    uint32_t lowest;
    bool has_lowest = mt_device_word(device, stack->low, &lowest);
    /* A pointer that is far below the stack is more likely damaged than run over. */
    if (sp < stack->low && stack->low - sp > MOST_STACK_BYTES)
        sp = 0;
    if ((sp && sp < stack->low) || (has_lowest && is_filled && lowest != fill))
        task->overflowed = true;
    if (!stack->high)
        return;
    task->stack_size = stack->high - stack->low;
    if (sp && sp <= stack->high)
        task->stack_used = stack->high - sp;
    uint32_t peak;
    if (has_lowest && (is_filled || lowest == fill) && find_peak(device, *stack, fill, &peak)) {
        task->stack_used = MT_MAX(task->stack_used, (int64_t)(stack->high - peak));
        task->used_is_peak = true;
    }
}

/* Saved registers */

bool mt_rtos_read_saved(const struct mt_device *device, uint32_t *address, const uint8_t *order,
                        size_t count, struct mt_registers *registers)
{
    for (size_t i = 0; i < count; i++, *address += 4) {
        uint32_t word;
        if (!mt_device_word(device, *address, &word))
            return false;
        if (order[i] != MT_SKIP_WORD)
            mt_register_set(registers, order[i], order[i] == MT_PC ? word & ~1U : word);
    }
    return true;
}

bool mt_rtos_read_run(const struct mt_device *device, uint32_t *address, unsigned first,
                      size_t count, struct mt_registers *registers)
{
    for (size_t i = 0; i < count; i++)
        if (!mt_rtos_read_saved(device, address, &(uint8_t){(uint8_t)(first + i)}, 1, registers))
            return false;
    return true;
}

bool mt_rtos_is_context(const struct mt_device *device, const struct mt_registers *registers)
{
    if (!registers->known[MT_PC] ||
        !mt_image_is_code(device->program->image, registers->values[MT_PC]))
        return false;
    return device->program->processor != MT_CORTEX_M || !registers->known[MT_XPSR] ||
           (registers->values[MT_XPSR] & (XPSR_THUMB | MT_EXCEPTION_NUMBER_MASK)) == XPSR_THUMB;
}

bool mt_rtos_returns_to_task(uint32_t exc_return)
{
    return (exc_return & 0xFFFFFF8E) == 0xFFFFFF8C;
}

/* Whether the input lacks some of the words in which a task's registers may be saved. */
static bool lacks_context(const struct mt_device *device, const struct mt_rtos_task *task,
                          uint32_t sp)
{
    enum { LARGEST_CONTEXT = 400, CORTEX_M_CONTEXT = 64, RV32_CONTEXT = 120 };
    uint32_t size = device->program->processor == MT_RV32 ? RV32_CONTEXT : CORTEX_M_CONTEXT;
    if (sp < task->stack.high)
        size = MT_MIN(task->stack.high - sp, LARGEST_CONTEXT);
    for (uint32_t at = 0, word; at < size; at += 4)
        if (!mt_device_word(device, (uint64_t)sp + at, &word))
            return true;
    return false;
}

struct mt_error *mt_rtos_note_no_context(struct mt_device *device, struct mt_rtos_task *task,
                                         uint32_t sp)
{
    bool is_absent = lacks_context(device, task, sp);
    bool is_astray =
        sp % 4 || (task->stack.high && (sp < task->stack.low || sp >= task->stack.high));
    task->stack_is_absent = is_absent && !is_astray && strcmp(device->kind, "crash_record") == 0;
    if (task->stack_is_absent)
        return NULL;
    return mt_device_note(
        device, "task '%.*s' has no backtrace: its saved registers at 0x%08" PRIx32 " %s",
        MT_STR_ARG(mt_buf_str(&task->name)), sp,
        is_absent ? "are not in the dump" : "are damaged, or their layout is not known");
}
