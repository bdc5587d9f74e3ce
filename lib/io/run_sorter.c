#include "io/run_sorter.h"

#include <assert.h>

enum { DEFAULT_MEMORY_BYTES = 4 * 1024 * 1024, CHUNK_BYTES = 63 * 1024, OTHERS = MT_SORTER_RUNS };

/* In a run, a row is its key, its size and its content. */
#define HEAD_BYTES (sizeof(int64_t) + sizeof(uint32_t))

static struct mt_error *end_chunk(struct mt_run_sorter *sorter, struct mt_ordered_run *run)
{
    struct mt_str rows = mt_buf_str(&run->tail);
    size_t limit = sorter->memory_bytes ? sorter->memory_bytes : DEFAULT_MEMORY_BYTES;
    bool in_file = sorter->held.size + rows.size > limit;
    uint64_t offset = in_file ? sorter->file.size : sorter->held.size;
    MT_TRY(MT_VEC_PUSH(&run->chunks, (struct mt_run_chunk){offset, rows.size, in_file}));
    if (in_file)
        MT_TRY(mt_file_append(&sorter->file, rows));
    else
        mt_buf_add(&sorter->held, rows);
    run->tail.size = 0;
    if (rows.size > 2 * (size_t)CHUNK_BYTES)
        mt_buf_deinit(&run->tail);
    return mt_buf_error(&sorter->held);
}

static struct mt_error *extend(struct mt_buf *buf, size_t size, char **start)
{
    if (!mt_buf_reserve(buf, size))
        return mt_error_no_memory();
    *start = buf->data + buf->size;
    buf->size += size;
    return NULL;
}

/* A row joins `others` only now, because its content is filled in after it was added. */
static struct mt_error *flush_other(struct mt_run_sorter *sorter)
{
    struct mt_ordered_run *run = &sorter->runs[OTHERS];
    if (!run->row.data)
        return NULL;
    run->row.data = NULL;
    return mt_sorter_add(&sorter->others, run->last_key);
}

struct mt_error *mt_run_sorter_add(struct mt_run_sorter *sorter, int64_t key, size_t size,
                                   char **row)
{
    assert(!sorter->taking);
    if (size > UINT32_MAX)
        return mt_error_no_memory();
    size_t index = 0;
    while (index < sorter->run_count && sorter->runs[index].last_key > key)
        index++;
    struct mt_ordered_run *run = &sorter->runs[index];
    if (index == OTHERS) {
        MT_TRY(flush_other(sorter));
        MT_TRY(extend(&sorter->others.bytes, size, row));
        run->last_key = key;
        run->row.data = *row;
        return NULL;
    }
    sorter->run_count += index == sorter->run_count;
    run->last_key = key;
    if (run->tail.size >= CHUNK_BYTES)
        MT_TRY(end_chunk(sorter, run));
    MT_TRY(extend(&run->tail, HEAD_BYTES + size, row));
    memcpy(*row, &key, sizeof key);
    memcpy(*row + sizeof key, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    *row += HEAD_BYTES;
    return NULL;
}

/* Leaves `unread` empty at the end of the run. */
static struct mt_error *load_chunk(struct mt_run_sorter *sorter, struct mt_ordered_run *run)
{
    MT_TRY(mt_context_check(sorter->others.context));
    size_t index = run->next_chunk++;
    if (index >= run->chunks.count) {
        run->unread = index == run->chunks.count ? mt_buf_str(&run->tail) : MT_STR("");
        return NULL;
    }
    struct mt_run_chunk chunk = run->chunks.items[index];
    if (!chunk.in_file) {
        run->unread = (struct mt_str){sorter->held.data + chunk.offset, chunk.size};
        return NULL;
    }
    mt_context_progress(sorter->others.context, "in time order", sorter->bytes_read += chunk.size,
                        sorter->file.size);
    if (!mt_buf_reserve(&run->window, chunk.size + 2 * (size_t)MT_READ_ALIGNMENT))
        return mt_error_no_memory();
    char *start =
        run->window.data + mt_read_padding(run->window.data) + chunk.offset % MT_READ_ALIGNMENT;
    run->unread = (struct mt_str){start, chunk.size};
    return mt_file_read(&sorter->file, chunk.offset, chunk.size, start);
}

/* Moves a run to its next row, whose data is NULL at the end. */
static inline struct mt_error *advance(struct mt_run_sorter *sorter, size_t index, int64_t *key)
{
    struct mt_ordered_run *run = &sorter->runs[index];
    if (index == OTHERS)
        return mt_sorter_take(&sorter->others, key, &run->row);
    if (!run->unread.size)
        MT_TRY(load_chunk(sorter, run));
    run->row.data = NULL;
    if (!run->unread.size)
        return NULL;
    uint32_t size;
    memcpy(key, run->unread.data, sizeof *key);
    memcpy(&size, run->unread.data + sizeof *key, sizeof size);
    run->row = (struct mt_str){run->unread.data + HEAD_BYTES, size};
    run->unread = mt_str_tail(run->unread, HEAD_BYTES + size);
    return NULL;
}

static struct mt_error *start_taking(struct mt_run_sorter *sorter)
{
    assert(sorter->others.context);
    MT_TRY(flush_other(sorter));
    sorter->taking = true;
    for (size_t i = 0; i < sorter->run_count + (sorter->run_count == OTHERS); i++) {
        int64_t key = 0;
        MT_TRY(advance(sorter, i, &key));
        if (sorter->runs[i].row.data)
            MT_TRY(mt_heap_push(&sorter->heap, (struct mt_heap_entry){key, i, i}));
    }
    return NULL;
}

struct mt_error *mt_run_sorter_take(struct mt_run_sorter *sorter, int64_t *key, struct mt_str *row)
{
    struct mt_heap *heap = &sorter->heap;
    *row = (struct mt_str){0};
    if (!sorter->taking) {
        MT_TRY(start_taking(sorter));
    } else if (heap->entries.count) { /* the top entry stands for the row that was returned last */
        size_t top = heap->entries.items[0].stream;
        MT_TRY(advance(sorter, top, key));
        if (!sorter->runs[top].row.data)
            mt_heap_pop(heap);
        else if (heap->entries.count == 1)
            heap->entries.items[0].key = *key;
        else
            mt_heap_replace_top(heap, (struct mt_heap_entry){*key, top, top});
    }
    if (heap->entries.count) {
        *key = heap->entries.items[0].key;
        *row = sorter->runs[heap->entries.items[0].stream].row;
    }
    return NULL;
}

void mt_run_sorter_rewind(struct mt_run_sorter *sorter)
{
    if (!sorter->taking)
        return;
    for (size_t i = 0; i < MT_COUNT(sorter->runs); i++) {
        sorter->runs[i].next_chunk = 0;
        sorter->runs[i].unread = sorter->runs[i].row = (struct mt_str){0};
    }
    mt_sorter_rewind(&sorter->others);
    sorter->taking = false;
    sorter->bytes_read = sorter->heap.entries.count = 0;
}

void mt_run_sorter_deinit(struct mt_run_sorter *sorter)
{
    for (size_t i = 0; i < sorter->run_count; i++) {
        MT_VEC_FREE(&sorter->runs[i].chunks);
        mt_buf_deinit(&sorter->runs[i].tail);
        mt_buf_deinit(&sorter->runs[i].window);
    }
    mt_sorter_deinit(&sorter->others);
    mt_buf_deinit(&sorter->held);
    mt_file_close(&sorter->file);
    MT_VEC_FREE(&sorter->heap.entries);
}
