/* demangle.h: linker names as the programmer wrote them. */
#ifndef MT_SYMBOL_DEMANGLE_H
#define MT_SYMBOL_DEMANGLE_H

#include "base/buf.h"
#include "base/intern.h"

/* Replaces the text of `out` with the name, less the suffixes that only keep the linker's names
 * apart. A name that is not valid C++ mangling stays as it is. */
struct mt_error *mt_demangle(const char *linker_name, struct mt_buf *out);

/* Demangles each name once. A zeroed one is empty. */
struct mt_demangler {
    struct mt_map by_address; /* of the linker's name -> number in `names` */
    struct mt_intern names;
    size_t size_bytes;
    struct mt_buf scratch;
};

/* Replaces a name that ends in NUL, and outlives the demangler, with its plain form. */
struct mt_error *mt_demangler_apply(struct mt_demangler *demangler, struct mt_str *name);

/* Keeps memory bounded. Text from before the call is no longer valid. */
void mt_demangler_trim(struct mt_demangler *demangler);

void mt_demangler_deinit(struct mt_demangler *demangler);

#endif
