/* debug.h: the call frame information, types and variables of an ELF file. This is the only module
 * that uses libdwarf, and none of its types shows here. Addresses become lines in lib/symbol.
 *
 * Call mt_debug_open() on an open image, ask any questions, and then call mt_debug_close(). Answers
 * are read on demand and stay valid until then, so only one thread may ask at a time. Damaged debug
 * information is not an error: it causes one warning, and the answer is that nothing is known. */
#ifndef MT_DEBUG_DEBUG_H
#define MT_DEBUG_DEBUG_H

#include "base/buf.h"
#include "debug/model.h"
#include "symbol/image.h"

/* Borrows the context and the image. A file without debug information opens too. */
struct mt_error *mt_debug_open(struct mt_context *context, struct mt_image *image,
                               struct mt_debug **out);
void mt_debug_close(struct mt_debug *debug); /* accepts NULL */

/* Looks in .debug_frame and .eh_frame. `address` has no Thumb bit. */
struct mt_error *mt_debug_frame_rules(struct mt_debug *debug, uint64_t address,
                                      struct mt_frame_rules *rules, bool *found);

/* Finds a global or static variable by its name, which in C++ may be qualified. If `scope` is not
 * empty, it must be the name of the variable's source file or function. *count is the number of
 * variables that fit, and *variable is the first of them, or NULL. */
struct mt_error *mt_debug_variable(struct mt_debug *debug, struct mt_str scope, struct mt_str name,
                                   const struct mt_variable **variable, size_t *count);

/* Gives the next name of a variable, local ones included, or "" at the end. *at is the iterator,
 * and starts at 0. */
struct mt_error *mt_debug_next_variable(struct mt_debug *debug, size_t *at, const char **name);

/* Appends the name that the iterator last gave, with "::" before it and before each namespace,
 * class or function around it. Returns the variable's source file. */
struct mt_str mt_debug_qualify_variable(const struct mt_debug *debug, size_t at,
                                        struct mt_buf *name);

/* Gives the next global or static variable that has an address, or sets *type to NULL after the
 * last one. *at is the iterator, and starts at 0. A variable may come more than once. */
struct mt_error *mt_debug_next_static(struct mt_debug *debug, size_t *at, struct mt_str *name,
                                      const struct mt_type **type, uint64_t *address);

/* Finds a complete type by its tag or typedef name, or sets *type to NULL. */
struct mt_error *mt_debug_type(struct mt_debug *debug, struct mt_str name,
                               const struct mt_type **type);

/* Sets *target to what a pointer points to, or to NULL for void. A struct that is only declared
 * there is replaced by its definition, if the file has one. */
struct mt_error *mt_debug_pointee(struct mt_debug *debug, const struct mt_type *pointer,
                                  const struct mt_type **target);

/* Gives the functions at a code address, from the innermost inlined one outwards, as
 * mt_image_locate() does. The locations of their parameters are those at that address. */
struct mt_error *mt_debug_scopes(struct mt_debug *debug, uint64_t address,
                                 struct mt_scopes *scopes);

#endif
