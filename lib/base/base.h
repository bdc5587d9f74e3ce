/* base.h: an overview of lib/base, the containers, text handling and errors that every other module
 * uses. Nothing here knows a trace format or reads a file. This header declares nothing: include
 * the header of each part that you need.
 *
 * The parts share three conventions. A zeroed container is empty and ready for use, and its deinit
 * function frees it. A function that can fail returns a struct mt_error, or NULL on success.
 * Buffers and cursors instead remember their first failure, so the caller checks once at the end.
 *
 *   error.h      error values, and MT_TRY to pass them on
 *   context.h    warnings, progress and cancellation: the library's only link to the user
 *   jobs.h       parallel tasks whose results arrive in order
 *   clock.h      the host's clocks
 *   version.h    the release number
 *
 *   vec.h        growable arrays
 *   buf.h        a growable byte buffer
 *   map.h        a hash map from 64-bit keys to indexes
 *   intern.h     a table that numbers distinct strings
 *   text_index.h a multimap from text to pointers
 *   arena.h      allocations that are freed together
 *   heap.h       a min-heap for merging sorted streams
 *   list.h       the lists and ranges that options hold
 *
 *   str.h        borrowed text as a pointer and a length
 *   utf8.h       UTF-8 decoding, encoding and display width
 *   number.h     parsing and formatting of numbers, durations and sizes
 *   signature.h  the scope, name and parameters in a function's signature
 *   short_name.h shortens a name to fit a label
 *   long_name.h  a short form for very long names
 *   cursor.h     bounds-checked reading of binary data
 *   base64.h     Base64
 *   crc32.h      CRC-32 for short blocks
 *   sha256.h     SHA-256
 *   simd.h       vector loops, each with a portable version
 *
 * Where a part does the job of a library, test/bench/bench_plumbing.py measures one against the
 * other, and share/doc/benchmarks.md has the results. */
#ifndef MT_BASE_BASE_H
#define MT_BASE_BASE_H
#endif
