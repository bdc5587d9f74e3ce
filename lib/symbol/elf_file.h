/* elf_file.h: one open ELF file, with its header and its table of sections checked.
 *
 * Open it, read its symbols through `elf` if they are needed, and then call mt_elf_file_keep().
 * The content of sections can be read at any time. */
#ifndef MT_SYMBOL_ELF_FILE_H
#define MT_SYMBOL_ELF_FILE_H

#include <gelf.h>

#include "base/cursor.h"
#include "symbol/decompress.h"
#include "symbol/paged_file.h"

/* What an image shares with the other files that hold its debug information. */
struct mt_elf_owner {
    struct mt_context *context;
    struct mt_error *failure; /* one of the files changed, or could not be read any more */
};

struct mt_elf_section {
    const char *name;
    GElf_Shdr header;
    struct mt_str bytes; /* as in the file, and not loaded yet; empty if there is no content */
    struct mt_buf decompressed;
};

struct mt_elf_file {
    char *path;
    struct mt_paged_file paged;
    struct mt_buf memory; /* the content of a file that was embedded in another */
    Elf *elf;
    GElf_Ehdr header;
    MT_VEC(struct mt_elf_section) sections;
    MT_VEC(GElf_Phdr) code_segments;
    struct mt_str build_id; /* empty if there is none */
};

/* Opens an ELF file of any type, and registers it as an input, so that no output replaces it.
 * Borrows the owner. On failure, *out is NULL. */
struct mt_error *mt_elf_file_open(struct mt_elf_owner *owner, const char *path,
                                  struct mt_elf_file **out);

/* The same for a file in memory. It takes over `content`, even if it fails. */
struct mt_error *mt_elf_file_of(const char *name, struct mt_buf content, struct mt_elf_file **out);

/* Ends the reading through `elf`; what libelf has returned stays valid. Fails if the file changed
 * in the meantime. */
struct mt_error *mt_elf_file_keep(struct mt_elf_file *file);

void mt_elf_file_close(struct mt_elf_file *file);

/* Returns the first section of this name that has content, or NULL. */
struct mt_elf_section *mt_elf_file_section(const struct mt_elf_file *file, const char *name);

/* Returns the content of the section of this name, loaded, or nothing if there is no such section.
 */
struct mt_str mt_elf_file_load(struct mt_elf_file *file, const char *name);

bool mt_elf_file_has_symbol_table(const struct mt_elf_file *file);

/* Gives the content of a section, decompressed if it is compressed.
 * Parts of the result must be loaded before they are read. Returns why it cannot be read, or NULL.
 */
const struct mt_unreadable *mt_elf_file_content(struct mt_elf_file *file,
                                                struct mt_elf_section *section,
                                                struct mt_str *content);

/* Reads a number of 1 to 8 bytes in the file's byte order. */
uint64_t mt_elf_file_uint(const struct mt_elf_file *file, struct mt_cursor *cursor, size_t size);

#endif
