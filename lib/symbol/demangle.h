/* demangle.h: linker names as the programmer wrote them. */
#ifndef MT_SYMBOL_DEMANGLE_H
#define MT_SYMBOL_DEMANGLE_H

#include "base/buf.h"

/* Replaces the text of `out` with the name, less the suffixes that only keep the linker's names
 * apart. A name that is not valid C++ mangling stays as it is. */
struct mt_error *mt_demangle(const char *linker_name, struct mt_buf *out);

#endif
