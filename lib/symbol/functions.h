/* functions.h: the function symbols of an ELF file, by address, and its variables. A zeroed table
 * is empty. */
#ifndef MT_SYMBOL_FUNCTIONS_H
#define MT_SYMBOL_FUNCTIONS_H

#include "symbol/elf_file.h"
#include "symbol/ranges.h"

struct mt_symbol {
    uint64_t address; /* without the Thumb bit */
    uint64_t end;     /* without a size of its own: the end of its section */
    const char *name; /* still mangled */
    const char *file; /* the source file of a static function, or NULL */
    bool sized;
    bool local;
    bool weak;
};

struct mt_data_symbol {
    uint64_t address;
    uint64_t size;
    const char *name; /* still mangled */
    bool writable;
    bool local;
};

struct mt_functions {
    MT_VEC(struct mt_symbol) symbols; /* by address, then by name */
    struct mt_ranges ranges;          /* one for each address that has symbols */
    MT_VEC(struct mt_data_symbol) variables;
    bool exported_only;  /* there is no .symtab */
    bool linked_by_gold; /* .symtab exists and was written by the gold linker */
    bool code_at_0;      /* an executable section starts at address 0 */
    bool data_at_0;      /* a symbol shows that it starts with data, such as vectors */
};

/* Reads .symtab, or else .dynsym. `debug` is the program's debug file, or NULL; its .symtab is
 * preferred. The names are borrowed from the files. */
struct mt_error *mt_functions_read(struct mt_functions *functions,
                                   const struct mt_elf_file *program,
                                   const struct mt_elf_file *debug);

/* Finds a function by its mangled name. Returns false if there is none, or if there are several
 * static ones and no global one. */
bool mt_functions_find(const struct mt_functions *functions, const char *name, uint64_t *address);

/* The same for a variable or a constant. Returns NULL instead of false. */
const struct mt_data_symbol *mt_functions_find_data(const struct mt_functions *functions,
                                                    const char *name);

void mt_functions_deinit(struct mt_functions *functions);

#endif
