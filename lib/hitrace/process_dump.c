#include "hitrace/process_dump.h"

#include "base/number.h"

static struct mt_str take_word(struct mt_str *line)
{
    mt_str_take(line, mt_is_space);
    return mt_str_split(line, ' ');
}

static bool parse_id(struct mt_str word, int64_t *id)
{
    return mt_parse_int(word, id) && *id > 0 && *id <= INT32_MAX;
}

static struct mt_error *put_name(struct mt_process_dump *dump, struct mt_map *map, int64_t id,
                                 struct mt_str name)
{
    if (!name.size)
        return NULL;
    uint32_t number;
    MT_TRY(mt_intern_add(&dump->names, name, &number));
    return mt_map_put(map, (uint64_t)id, number + 1);
}

/* Takes NAME from "VSZ RSS WCHAN PC S NAME COMM", in which WCHAN may be blank. The name of a kernel
 * thread is in brackets, and may contain blanks. */
static struct mt_str process_name(struct mt_str columns)
{
    struct mt_str word;
    do
        word = take_word(&columns);
    while (word.size > 1 || (word.size && !strchr("RSDTtZXxKWPI", word.data[0])));
    columns = mt_str_trim(columns);
    return mt_str_eat(&columns, "[") ? mt_str_split(&columns, ']') : take_word(&columns);
}

struct mt_error *mt_process_dump_read(struct mt_process_dump *dump, struct mt_str line)
{
    take_word(&line); /* the user */
    struct mt_str second = take_word(&line);
    struct mt_str third = take_word(&line);
    if (mt_str_is(second, "PID"))
        dump->table = mt_str_is(third, "PPID")  ? MT_DUMP_PROCESSES
                      : mt_str_is(third, "TID") ? MT_DUMP_THREADS
                                                : MT_DUMP_NO_TABLE;
    int64_t pid;
    int64_t tid;
    if (!parse_id(second, &pid))
        return NULL;
    if (dump->table == MT_DUMP_PROCESSES)
        return put_name(dump, &dump->process_names, pid, process_name(line));
    if (dump->table != MT_DUMP_THREADS || !parse_id(third, &tid))
        return NULL;
    MT_TRY(mt_map_put(&dump->tgids, (uint64_t)tid, (uint32_t)pid));
    return put_name(dump, &dump->thread_names, tid, mt_str_trim(line));
}

static struct mt_str name_in(const struct mt_process_dump *dump, const struct mt_map *map,
                             int64_t id)
{
    uint32_t number = mt_map_get(map, (uint64_t)id);
    return number ? mt_intern_text(&dump->names, number - 1) : MT_STR("");
}

struct mt_str mt_process_dump_process_name(const struct mt_process_dump *dump, int64_t pid)
{
    return name_in(dump, &dump->process_names, pid);
}

struct mt_str mt_process_dump_thread_name(const struct mt_process_dump *dump, int64_t tid)
{
    return name_in(dump, &dump->thread_names, tid);
}

int64_t mt_process_dump_tgid(const struct mt_process_dump *dump, int64_t tid)
{
    return mt_map_get(&dump->tgids, (uint64_t)tid);
}

void mt_process_dump_deinit(struct mt_process_dump *dump)
{
    mt_intern_deinit(&dump->names);
    mt_map_deinit(&dump->process_names);
    mt_map_deinit(&dump->thread_names);
    mt_map_deinit(&dump->tgids);
}
