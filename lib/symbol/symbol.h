/* symbol.h: turns code addresses into function names and source positions, using the symbol table
 * and the DWARF debug information of an ELF file.
 *
 * Call mt_image_open() once for each file, look up any number of addresses, and then call
 * mt_image_close(). A trace needs one unique name for each function, and uses
 * mt_image_function_at() and mt_image_function_position(). A crash report needs the inlined calls
 * at an address too, and uses mt_image_locate(). Lookups parse and cache debug information on
 * demand, so only one thread may use an image at a time. Damaged debug information is not an
 * error: it causes one warning, and lookups return what could be read. A file that is
 * overwritten while it is open is an error, once a lookup needs a part that was not read before.
 *
 * The two headers included below and libraries.h are the public interface. From the top down:
 *
 *   libraries            finds a frame's ELF file among many, by build ID or by name
 *   image                implements the lookups
 *   location             the result types, which the arkts and crash modules use too
 *   names, demangle      demangled function names that are unique within the file
 *   functions            the function symbols of .symtab or .dynsym, by address
 *   dwarf                combines the tables of the compilation unit that has an address
 *   dwarf_index          finds the units that may have an address
 *   dwarf_line_program   runs a program of .debug_line to fill a line table
 *   dwarf_lines          the line table of one unit
 *   dwarf_scopes         the functions and inlined calls of one unit
 *   dwarf_split          finds units in .dwo and .dwp files
 *   dwarf_range_list     the address ranges of a unit, a function or an inlined call
 *   dwarf_units          the unit headers and entries of .debug_info
 *   dwarf_abbreviations  the abbreviation tables of .debug_abbrev
 *   dwarf_sections       finds the debug sections
 *   debug_files          finds separate, embedded and supplementary debug files
 *   elf_file             opens and checks one ELF file, and gives its sections
 *   decompress           zlib, zstd and xz
 *   paged_file           reads the parts of a file on demand, and notices if it changes
 *   dwarf_forms          the encodings of numbers and attribute values
 *   ranges               an index of address ranges, used by most of the above
 */
#ifndef MT_SYMBOL_SYMBOL_H
#define MT_SYMBOL_SYMBOL_H

#include "symbol/image.h"
#include "symbol/location.h"

#endif
