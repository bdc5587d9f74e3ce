/* symbols.h: names the addresses in a dump from an ELF file, after checking that the two match. */
#ifndef MT_RING_SYMBOLS_H
#define MT_RING_SYMBOLS_H

#include "base/buf.h"
#include "event/reader.h"
#include "ring/dump.h"
#include "ring/facts.h"
#include "symbol/image.h"

/* The caller sets the first three members and zeroes the rest. */
struct mt_ring_symbols {
    struct mt_source *source;
    struct mt_ring_facts *facts;
    bool ignore_build_id;
    struct mt_image *image;
    bool borrows_image;
    /* The remaining members describe the current dump. */
    bool trusted; /* the ELF file's names may be used */
    bool settled; /* the check needs no further piece of a stream */
    uint64_t firmware;
    bool relative;
    uint64_t run_anchor;
    uint64_t file_anchor;
    uint64_t shift; /* is added to an absolute run-time address to get the address in the file */
    struct mt_map functions;
    struct mt_map strings;
    struct mt_map requesters;
};

/* Returns a hash of what identifies the firmware that made a dump. */
uint64_t mt_ring_firmware_of(const struct mt_ring_dump *dump);

/* Opens the source's ELF file, if it has one. */
struct mt_error *mt_ring_symbols_open(struct mt_ring_symbols *symbols);

/* Opening puts the names of all functions in the facts, unless it borrows the image. This works
 * either way. */
struct mt_error *mt_ring_symbols_has_function(const struct mt_ring_symbols *symbols,
                                              struct mt_str name, bool *found);

/* Checks the ELF file against a dump, and makes that dump the current one. */
struct mt_error *mt_ring_symbols_bind(struct mt_ring_symbols *symbols,
                                      const struct mt_ring_dump *dump);

/* Returns the address in the ELF file of the function that a record names. */
uint64_t mt_ring_function_address(const struct mt_ring_symbols *symbols, uint32_t word);

/* These look up a function or a string literal. If the ELF file has none at that address, the name
 * is the address as text. A null string pointer gives name 0. */
struct mt_error *mt_ring_function_name(struct mt_ring_symbols *symbols, uint32_t word,
                                       mt_name_id *name);
struct mt_error *mt_ring_string(struct mt_ring_symbols *symbols, uint32_t word, mt_name_id *name);

/* Looks up the function that asked for a block of the heap: the innermost one at the two return
 * addresses that is not part of an allocator or a wrapper. `index` is one of `table->allocators`.
 */
struct mt_error *mt_ring_requester_name(struct mt_ring_symbols *symbols,
                                        const struct mt_ring_kernel_table *table, size_t index,
                                        mt_name_id *name);

/* Appends the name of the variable at a run-time address, with the offset in it if that is not 0.
 * Appends nothing if the ELF file has none there. */
struct mt_error *mt_ring_variable_name(const struct mt_ring_symbols *symbols, uint32_t address,
                                       struct mt_buf *name);

/* Returns the function's name if it has already been looked up for this dump, or else 0. */
static inline mt_name_id mt_ring_known_function(const struct mt_ring_symbols *symbols,
                                                uint32_t word)
{
    return mt_map_get(&symbols->functions, word);
}

/* Reports how many addresses could not be named. */
void mt_ring_symbols_report_unresolved(struct mt_ring_symbols *symbols);

void mt_ring_symbols_deinit(struct mt_ring_symbols *symbols);

#endif
