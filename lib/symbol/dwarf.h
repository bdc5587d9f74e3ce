/* dwarf.h: source positions from DWARF 2 to 5. Nothing is read before the first question, and then
 * only the units that hold the addresses asked for. */
#ifndef MT_SYMBOL_DWARF_H
#define MT_SYMBOL_DWARF_H

#include <gelf.h>

#include "symbol/image.h"
#include "symbol/ranges.h"

struct mt_dwarf;

/* Borrows every argument. `functions` is where the file's live code is. */
struct mt_error *mt_dwarf_create(struct mt_context *context, const char *path, int fd, Elf *elf,
                                 const struct mt_ranges *functions, struct mt_dwarf **out);

/* As mt_image_function_position(). */
struct mt_error *mt_dwarf_entry_position(struct mt_dwarf *dwarf, uint64_t address,
                                         struct mt_position *position);

void mt_dwarf_destroy(struct mt_dwarf *dwarf);

#endif
