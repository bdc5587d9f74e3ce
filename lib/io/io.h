/* io.h: bytes in and out. This directory knows no trace format.
 *
 * Reading:
 *   input.h         A file or pipe as bytes or lines, with compression and UTF-16 decoded. Call
 *                   mt_input_open(), then peek at bytes or take lines, then mt_input_close().
 *   directory.h     Searches a directory or a zip archive.
 *   file.h          Reads at any offset, and temporary files.
 *   json_scanner.h  JSON that is too large to parse into a tree. json_value.h helps with jansson.
 *   sorter.h        Sorts more rows than fit in memory.
 *
 * Writing:
 *   output.h        A file that is replaced atomically, or standard output. Call mt_output_open(),
 *                   append to its buffer, and pass the outcome of the work to mt_output_end().
 *   json_writer.h, csv.h, table.h and gzip.h format what goes into such a buffer.
 *   escape.h        Makes text safe for a terminal.
 *
 * stream.h, inflate.h, decompress.h, zip.h, zip_path.h, utf16.h and blocks.h are private to this
 * directory. */
#ifndef MT_IO_IO_H
#define MT_IO_IO_H

#include "io/input.h"
#include "io/output.h"

#endif
