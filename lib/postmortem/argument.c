/* The part of expression.h that finds a frame's arguments. */
#include <dwarf.h>

#include "device/location.h"
#include "postmortem/expression.h"

static bool find_position(struct mt_image *image, uint64_t address, struct mt_locations *locations,
                          struct mt_location *position)
{
    struct mt_error *error = mt_image_locate(image, address, locations);
    bool found = !error && locations->list.count == 1 && locations->list.items[0].line;
    if (found)
        *position = locations->list.items[0];
    mt_error_destroy(error);
    return found;
}

/* Compilers give all of a prologue the line and column of the function's first instruction. */
static bool is_in_prologue(struct mt_image *image, const struct mt_stack_frame *frame)
{
    if (frame->lookup != frame->registers.values[MT_PC])
        return false;
    struct mt_function function = {0};
    struct mt_error *error = mt_image_function_at(image, frame->lookup, &function);
    struct mt_locations locations = {0};
    struct mt_location first, here;
    bool is_same = !error && function.name.size &&
                   find_position(image, function.address, &locations, &first) &&
                   find_position(image, frame->lookup, &locations, &here) &&
                   first.line == here.line && first.column == here.column;
    mt_error_destroy(error);
    MT_VEC_FREE(&locations.list);
    return is_same;
}

struct mt_device_value mt_argument_value(const struct mt_device *device,
                                         const struct mt_stack_frame *frame,
                                         const struct mt_scopes *scopes,
                                         const struct mt_variable *parameter)
{
    struct mt_dwarf_frame context = {.device = device,
                                     .registers = &frame->registers,
                                     .has_cfa = frame->has_cfa,
                                     .cfa = frame->cfa,
                                     .frame_base = scopes->frame_base};
    struct mt_device_value value = mt_dwarf_variable(&context, parameter);
    if (!value.in_memory)
        return value;
    /* Unoptimized code gives one stack slot for the whole function, which the prologue fills. Only
     * a slot of the caller's, found through the CFA, is right before that. */
    bool is_from_caller =
        scopes->frame_base.count == 1 && scopes->frame_base.ops[0].code == DW_OP_call_frame_cfa &&
        parameter->location.count == 1 && parameter->location.ops[0].code == DW_OP_fbreg &&
        value.address >= frame->cfa;
    if (!is_from_caller && is_in_prologue(device->program->image, frame))
        value.lack = MT_NOT_STORED_YET;
    return value;
}
