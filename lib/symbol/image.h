/* image.h: the function names, source positions and string constants of one ELF file. Addresses are
 * the file's own virtual addresses. Returned text stays valid until the image is closed, unless a
 * function states otherwise. See symbol.h for an overview. */
#ifndef MT_SYMBOL_IMAGE_H
#define MT_SYMBOL_IMAGE_H

#include <stdint.h>

#include "base/context.h"
#include "base/str.h"
#include "symbol/location.h"

struct mt_image;

struct mt_function {
    uint64_t address; /* without the Thumb bit */
    /* Demangled, and unique in the image: static functions of one name are "name (file.c)", and
     * functions that the linker folded into one are "a | b". */
    struct mt_str name;
};

/* Borrows the context and the path. Registers the file as an input, so that no output replaces it.
 * If the file has no debug information, its separate or embedded debug file is used. On failure,
 * *out is NULL. If one of the files is overwritten later, lookups that need more of it fail. */
struct mt_error *mt_image_open(struct mt_context *context, const char *path, struct mt_image **out);
void mt_image_close(struct mt_image *image);

/* For an image that holds only debug information: takes the instructions from the program at this
 * path, if the image was split from it. *belongs tells whether it was. */
struct mt_error *mt_image_add_program(struct mt_image *image, const char *path, bool *belongs);

/* Returns the bytes of the GNU build ID, which are empty if the file has none. */
struct mt_str mt_image_build_id(const struct mt_image *image);

/* Returns false for a stripped file, although lookups still find the functions that it exports. */
bool mt_image_has_functions(const struct mt_image *image);

/* Whether there is debug information, in the file itself or in a debug file that was found for it.
 */
bool mt_image_has_dwarf(const struct mt_image *image);

/* Finds the function that contains an address. Its name is empty if there is none. */
struct mt_error *mt_image_function_at(struct mt_image *image, uint64_t address,
                                      struct mt_function *function);

/* Gives the address of function symbol number `index`, or returns false past the last one. */
bool mt_image_function_start(const struct mt_image *image, size_t index, uint64_t *address);

/* Finds the address of a function, without the Thumb bit, from its mangled name. */
bool mt_image_find_function(const struct mt_image *image, const char *name, uint64_t *address);

/* Finds the next function whose mangled name contains `part`, and gives the range of its code. *at
 * is the iterator, and starts at 0. Returns false if there is no further one. */
bool mt_image_search_functions(const struct mt_image *image, struct mt_str part, size_t *at,
                               uint64_t *begin, uint64_t *end);

/* Finds the writable variable that contains an address, and the offset in it. The name is
 * demangled, is empty if there is none, and is valid until the next lookup. */
struct mt_error *mt_image_variable_at(struct mt_image *image, uint64_t address, struct mt_str *name,
                                      uint64_t *offset);

/* Does the same, but finds constants too. */
struct mt_error *mt_image_data_at(struct mt_image *image, uint64_t address, struct mt_str *name,
                                  uint64_t *offset);

/* Finds a variable or a constant by its mangled name. Returns false if there is none, or if there
 * are several static ones and no global one. */
bool mt_image_find_data(const struct mt_image *image, const char *name, uint64_t *address,
                        uint64_t *size);

/* Finds the source position of the function that starts at this address. Unreadable debug
 * information gives an empty position, and one warning for the whole image. */
struct mt_error *mt_image_function_position(struct mt_image *image, uint64_t address,
                                            struct mt_position *position);

/* Replaces the content of `locations` with the functions at a code address, from the innermost
 * inlined one outwards. The address may have its Thumb bit set. The text is valid until the next
 * call. Without debug information, the result is one function from the symbol table; without a
 * symbol either, it is empty. Unreadable debug information causes one warning that names the
 * file. */
struct mt_error *mt_image_locate(struct mt_image *image, uint64_t address,
                                 struct mt_locations *locations);

/* Whether an address, Thumb bit or not, lies in a section of code. */
bool mt_image_is_code(const struct mt_image *image, uint64_t address);

/* Converts the file offset of code to its address, or returns false. The other two arguments are
 * the offset and size of the map that holds the code. They are needed for a file that has only
 * debug information, since that has lost the program's offsets. */
bool mt_image_address_of_offset(const struct mt_image *image, uint64_t offset, uint64_t map_offset,
                                uint64_t map_size, uint64_t *address);

enum { MT_CODE_REACH = 64 << 10 };

/* The instructions around an address. `bytes[-before]` to `bytes[after - 1]` may be read. Neither
 * count exceeds MT_CODE_REACH. */
struct mt_code {
    const unsigned char *bytes;
    size_t before; /* bytes of the section that precede the address */
    size_t after;  /* bytes from the address to the section's end; 0 at its very end */
};

/* Finds the bytes at an address, Thumb bit or not, of an executable section. The address just past
 * a section counts, because a call that never returns may be the last instruction. Returns false
 * if the file has no code there, as in a file that holds only debug information. */
bool mt_image_code_at(const struct mt_image *image, uint64_t address, struct mt_code *code);

/* A section that takes up memory while the program runs. */
struct mt_loaded_section {
    const char *name;
    uint64_t address;
    uint64_t size;
    bool writable;
    bool executable;
    bool has_content; /* in the file; .bss has none */
};

/* Gives the next loaded section, or returns false. *at is the iterator, and starts at 0. */
bool mt_image_next_section(const struct mt_image *image, size_t *at,
                           struct mt_loaded_section *loaded);

/* Gives up to `size` bytes at an address of a loaded section: fewer at the section's end, and none
 * if the file has no content there. If they are writable, they are only the initial values. */
struct mt_error *mt_image_bytes_at(const struct mt_image *image, uint64_t address, size_t size,
                                   struct mt_str *bytes, bool *writable);

/* Returns the address at which the program starts, without the Thumb bit. */
uint64_t mt_image_entry_point(const struct mt_image *image);

/* Returns 4 for a 32-bit ELF file and 8 for a 64-bit one. */
unsigned mt_image_address_size(const struct mt_image *image);

bool mt_image_is_big_endian(const struct mt_image *image);

/* Returns the processor, as e_machine of the ELF header: EM_ARM, EM_RISCV and so on. */
uint16_t mt_image_machine(const struct mt_image *image);

/* Converts a return address, such as the value of LR, to an address inside the call instruction. */
uint64_t mt_image_call_site(const struct mt_image *image, uint64_t return_address);

/* What is needed to choose among many files. It is read without loading symbols or DWARF. */
struct mt_image_summary {
    char build_id[64];
    size_t build_id_size;
    bool has_dwarf; /* in the file itself */
    bool has_symbols;
    bool has_code; /* false for a file that holds only debug information */
};

/* Fails for a file that is not a usable ELF file, with the same errors as mt_image_open(). */
struct mt_error *mt_image_summarize(const struct mt_context *owner, const char *path,
                                    struct mt_image_summary *summary);

/* Finds the NUL-terminated string at an address in a loaded section that has contents in the file.
 * Returns false if there is none. */
bool mt_image_string_at(const struct mt_image *image, uint64_t address, struct mt_str *text);

/* What an image consists of, for lib/debug to read more of the same files. All is borrowed. */
struct mt_image_parts {
    struct mt_elf_file *code_file;
    struct mt_elf_file *debug_file; /* the same, unless the debug information is separate */
    const struct mt_functions *symbols;
    struct mt_dwarf *dwarf;
};

struct mt_image_parts mt_image_parts(struct mt_image *image);

/* Returns `error`, unless a file has changed, which would be its cause and spoil any result. */
struct mt_error *mt_image_unless_changed(const struct mt_image *image, struct mt_error *error);

#endif
