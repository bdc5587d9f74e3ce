/* chain.h: works out the addresses of a sample's stack, from whichever field has them. */
#ifndef MT_PERF_CHAIN_H
#define MT_PERF_CHAIN_H

#include "perf/decode.h"

/* The caller sets the first member and zeroes the rest. */
struct mt_perf_chains {
    enum mt_perf_writer writer;
    struct mt_str table;   /* of the stacks that hiperf's --dedup_stack has taken out; borrowed */
    struct mt_map node_at; /* from a process and an index to an offset in the table */
    unsigned index_bits;
    MT_VEC(struct mt_perf_address) frames;
    MT_VEC(uint64_t) words;
};

/* Takes hiperf's table of stacks, as far as it is whole. */
struct mt_error *mt_perf_chains_load(struct mt_perf_chains *chains, struct mt_str table);

/* Sets the frames of a sample, which are valid until the next call. Sets its `gap` if callers are
 * missing for a reason that the chain shows. */
struct mt_error *mt_perf_chains_read(struct mt_perf_chains *chains,
                                     const struct mt_perf_sample_parts *parts,
                                     struct mt_perf_record *record);

void mt_perf_chains_deinit(struct mt_perf_chains *chains);

#endif
