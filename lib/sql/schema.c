/* tables.c fills the columns of each table in the order that they have here. Removing a column or
 * changing its meaning needs a new FORMAT_VERSION in database.c. A new column needs a substitute
 * in upgrade.c, for the databases that were saved without it. Unless Perfetto has the column, its
 * name must not be that of one in another table, or queries that join the two would become
 * ambiguous. */
#include "sql/schema.h"

static const char *const statements[] = {
    "CREATE TABLE slice (           -- calls and instants; times are nanoseconds\n"
    "  id INTEGER PRIMARY KEY,      -- from 0, in order of start\n"
    "  ts INTEGER,\n"
    "  dur INTEGER,                 -- 0 for an instant, -1 if the end was never seen\n"
    "  track_id INTEGER,\n"
    "  category TEXT,\n"
    "  name TEXT,\n"
    "  depth INTEGER,               -- 0 at the top level\n"
    "  stack_id INTEGER,            -- equal for equal stacks of categories and names\n"
    "  parent_stack_id INTEGER,     -- 0 at the top level\n"
    "  parent_id INTEGER,\n"
    "  arg_set_id INTEGER,\n"
    "  thread_ts INTEGER,           -- the thread's CPU clock at the start\n"
    "  thread_dur INTEGER,\n"
    "  thread_instruction_count INTEGER AS (NULL),\n"
    "  thread_instruction_delta INTEGER AS (NULL),\n"
    "  cat TEXT AS (category),\n"
    "  slice_id INTEGER AS (id),\n"
    "  subname TEXT,                -- the call's text argument that is named like it\n"
    "  quality TEXT,                -- valid, estimated or degraded\n"
    "  nested INTEGER,              -- 1 inside another call of the same name\n"
    "  total_ns INTEGER,            -- the time that was seen, without missing time\n"
    "  self_ns INTEGER,             -- that, less the children's\n"
    "  cpu_ns INTEGER,              -- NULL where the trace cannot tell\n"
    "  self_cpu_ns INTEGER,\n"
    "  is_instant INTEGER,          -- 0 for a call, even one that took no time\n"
    "  is_whole INTEGER             -- 1 for a call that counts in min, max and mean\n"
    ")",
    "CREATE VIEW slices AS SELECT * FROM slice",

    "CREATE TABLE args (            -- slices with equal arguments share a set\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  arg_set_id INTEGER,\n"
    "  flat_key TEXT,               -- the key without array indexes\n"
    "  key TEXT,                    -- the name, after 'args.' for a slice's argument\n"
    "  int_value INTEGER,\n"
    "  string_value TEXT,\n"
    "  real_value REAL,\n"
    "  value_type TEXT,             -- int, string, real or bool\n"
    "  display_value TEXT AS (CASE value_type\n"
    "    WHEN 'bool' THEN CASE int_value WHEN 0 THEN 'false' ELSE 'true' END\n"
    "    ELSE CAST(coalesce(string_value, int_value, real_value) AS TEXT) END)\n"
    ")",

    "CREATE TABLE track (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  name TEXT,\n"
    "  type TEXT,                   -- track, or thread_, process_, counter_, cpu_ or "
    "object_track\n"
    "  parent_id INTEGER,           -- the thread whose overlapping calls this track holds\n"
    "  kind TEXT,                   -- thread, interrupt, async, counter, cpu, object or global\n"
    "  upid INTEGER,\n"
    "  cpu_number INTEGER,          -- of a CPU, or of a kernel's interrupt\n"
    "  source_id INTEGER            -- the input that it is from\n"
    ")",
    "CREATE VIEW cpu_track AS\n"
    "  SELECT id, name, type, parent_id, cpu_number AS cpu, cpu_number AS ucpu\n"
    "  FROM track WHERE type = 'cpu_track'",
    "CREATE VIEW thread_track AS\n"
    "  SELECT id, name, type, parent_id, id AS utid FROM track WHERE type = 'thread_track'",
    "CREATE VIEW process_track AS\n"
    "  SELECT id, name, type, parent_id, upid FROM track WHERE type = 'process_track'",
    "CREATE VIEW counter_track AS\n"
    "  SELECT id, name, type, parent_id, upid FROM track WHERE type = 'counter_track'",

    "CREATE TABLE thread (          -- threads, tasks and interrupts\n"
    "  utid INTEGER PRIMARY KEY,    -- unique in the trace, and never 0\n"
    "  id INTEGER AS (utid),\n"
    "  tid INTEGER,                 -- NULL for a kernel's interrupt\n"
    "  name TEXT,\n"
    "  upid INTEGER,\n"
    "  is_main_thread INTEGER\n"
    ")",

    "CREATE TABLE process (\n"
    "  upid INTEGER PRIMARY KEY,\n"
    "  id INTEGER AS (upid),\n"
    "  pid INTEGER,\n"
    "  name TEXT\n"
    ")",

    "CREATE VIEW thread_slice AS    -- the slices of threads\n"
    "  SELECT slice.id, ts, dur, category, slice.name, track_id, thread_track.name AS track_name,\n"
    "    thread.name AS thread_name, utid, tid, is_main_thread, process.name AS process_name,\n"
    "    upid, pid, depth, slice.parent_id, arg_set_id, thread_ts, thread_dur\n"
    "  FROM slice JOIN thread_track ON thread_track.id = track_id\n"
    "  JOIN thread USING (utid) LEFT JOIN process USING (upid)",
    "CREATE VIEW process_slice AS   -- asynchronous slices\n"
    "  SELECT slice.id, ts, dur, category, slice.name, track_id, process_track.name AS "
    "track_name,\n"
    "    process.name AS process_name, upid, pid, depth, slice.parent_id, arg_set_id, thread_ts,\n"
    "    thread_dur\n"
    "  FROM slice JOIN process_track ON process_track.id = track_id JOIN process USING (upid)",
    "CREATE VIEW thread_or_process_slice AS\n"
    "  SELECT id, ts, dur, category, name, track_id, track_name, thread_name, utid, tid,\n"
    "    process_name, upid, pid, depth, parent_id, arg_set_id FROM thread_slice\n"
    "  UNION ALL\n"
    "  SELECT id, ts, dur, category, name, track_id, track_name, NULL, NULL, NULL,\n"
    "    process_name, upid, pid, depth, parent_id, arg_set_id FROM process_slice",

    "CREATE TABLE flow (            -- arrows\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  slice_out INTEGER,           -- where it starts; NULL outside any slice\n"
    "  slice_in INTEGER,            -- where it ends; likewise\n"
    "  arg_set_id INTEGER,          -- has the keys 'name' and 'cat'\n"
    "  ts_out INTEGER,\n"
    "  ts_in INTEGER,\n"
    "  track_out INTEGER,\n"
    "  track_in INTEGER\n"
    ")",

    "CREATE TABLE counter (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  track_id INTEGER,\n"
    "  value REAL,\n"
    "  quality TEXT\n"
    ")",

    "CREATE TABLE sched (           -- stretches in which a thread had a CPU; idle time has none\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  dur INTEGER,\n"
    "  cpu INTEGER,\n"
    "  utid INTEGER,\n"
    "  end_state TEXT,\n"
    "  priority INTEGER,\n"
    "  quality TEXT,\n"
    "  ucpu INTEGER AS (cpu)\n"
    ")",
    "CREATE VIEW sched_slice AS SELECT * FROM sched",

    "CREATE TABLE thread_state (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  dur INTEGER,\n"
    "  utid INTEGER,\n"
    "  state TEXT,                  -- Running, R (waits for a CPU), S (sleeps) or D (blocked)\n"
    "  quality TEXT,\n"
    "  waker_utid INTEGER,          -- on the R that follows a wait: who ended the wait\n"
    "  object_id INTEGER,           -- what a blocked task waits for\n"
    "  function TEXT,               -- the innermost call of a thread that does not run\n"
    "  cpu INTEGER,                 -- on Running\n"
    "  io_wait INTEGER,             -- on S and D, from sched_blocked_reason\n"
    "  blocked_function TEXT,       -- likewise: the kernel's function that waited\n"
    "  waker_id INTEGER,            -- the row in which the waker was Running\n"
    "  irq_context INTEGER,         -- 1 if an interrupt ended the wait, 0 if a thread did\n"
    "  ucpu INTEGER AS (cpu)\n"
    ")",

    "CREATE TABLE ftrace_event (    -- the records of a kernel trace\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  name TEXT,\n"
    "  cpu INTEGER,\n"
    "  utid INTEGER,                -- who wrote it; 0 for the idle thread\n"
    "  arg_set_id INTEGER,          -- its fields\n"
    "  common_flags INTEGER,        -- 8 in an interrupt, 16 in a softirq, and others\n"
    "  ucpu INTEGER AS (cpu)\n"
    ")",
    "CREATE VIEW raw AS SELECT * FROM ftrace_event",

    "CREATE TABLE sample (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  track_id INTEGER,\n"
    "  weight INTEGER,\n"
    "  name TEXT,                   -- of the innermost frame\n"
    "  callsite_id INTEGER,\n"
    "  quality TEXT\n"
    ")",

    "CREATE TABLE callsite (        -- the frames of samples; parent_id leads to the outermost\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  parent_id INTEGER,\n"
    "  name TEXT\n"
    ")",

    "CREATE TABLE missing (         -- stretches without data\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  dur INTEGER,\n"
    "  track_id INTEGER,            -- a CPU, or NULL for all tracks of its input\n"
    "  missing_source_id INTEGER    -- that input\n"
    ")",

    "CREATE TABLE annotation (      -- what a capture says about its timeline\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  dur INTEGER,                 -- 0 for a remark or a picture\n"
    "  kind TEXT,                   -- remark, phase, picture or outage\n"
    "  text TEXT,                   -- a phase's name, or a picture's media type\n"
    "  quality TEXT\n"
    ")",

    "CREATE TABLE trace_bounds (start_ts INTEGER, end_ts INTEGER)",

    "CREATE TABLE metadata (        -- input, quality, events, elf, and the counts of health\n"
    "  name TEXT,\n"
    "  int_value INTEGER,\n"
    "  str_value TEXT\n"
    ")",

    "CREATE TABLE source (          -- the inputs\n"
    "  source_id INTEGER PRIMARY KEY, -- from 0, in the order given\n"
    "  path TEXT,                   -- NULL if there is only one\n"
    "  format TEXT,\n"
    "  machine_id INTEGER,          -- the input that has its threads and CPUs\n"
    "  aligned_by TEXT,             -- clock, offset or mark\n"
    "  offset_ns INTEGER,           -- what was added to its timestamps\n"
    "  first_ts INTEGER,\n"
    "  last_ts INTEGER,\n"
    "  events INTEGER,\n"
    "  quality TEXT,\n"
    "  elf TEXT                     -- as in metadata\n"
    ")",

    "CREATE TABLE source_health (   -- the counts of health that are not 0, for each input\n"
    "  source_id INTEGER,\n"
    "  name TEXT,\n"
    "  count INTEGER\n"
    ")",

    "CREATE TABLE task (            -- the threads whose priority or stack is recorded\n"
    "  utid INTEGER PRIMARY KEY,\n"
    "  priority INTEGER,            -- its own, at the end, as its system numbers it\n"
    "  max_priority INTEGER,        -- the most urgent, with inheritance\n"
    "  stack_size INTEGER,          -- in bytes\n"
    "  stack_used INTEGER           -- the most that was ever in use\n"
    ")",

    "CREATE TABLE thread_timing (   -- as in the report's tracks\n"
    "  utid INTEGER,\n"
    "  kind TEXT,                   -- latency, response or job\n"
    "  count INTEGER,\n"
    "  min_ns INTEGER,\n"
    "  mean_ns INTEGER,\n"
    "  p99_ns INTEGER,\n"
    "  max_ns INTEGER\n"
    ")",

    "CREATE TABLE object (          -- what tasks wait for\n"
    "  id INTEGER PRIMARY KEY,      -- also the id of its track\n"
    "  name TEXT,\n"
    "  kind TEXT,                   -- mutex, semaphore, queue, event or unknown\n"
    "  handle INTEGER,              -- its id in the firmware\n"
    "  capacity INTEGER\n"
    ")",

    "CREATE TABLE object_use (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  object_id INTEGER,\n"
    "  utid INTEGER,\n"
    "  kind TEXT,                   -- take, give or full (a send that failed)\n"
    "  level INTEGER,               -- the count afterwards\n"
    "  quality TEXT\n"
    ")",

    "CREATE TABLE hold (            -- stretches in which a task held a mutex\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  dur INTEGER,                 -- the part that was seen\n"
    "  object_id INTEGER,\n"
    "  utid INTEGER,\n"
    "  function TEXT,               -- the innermost call that was open throughout\n"
    "  is_released INTEGER,         -- 0 if it lasted until the data ends or has a gap\n"
    "  quality TEXT\n"
    ")",

    "CREATE TABLE allocation (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  dur INTEGER,                 -- for how long the block is known to have been in use\n"
    "  free_ts INTEGER,             -- NULL if no free was seen\n"
    "  utid INTEGER,\n"
    "  address INTEGER,             -- NULL if the allocation failed\n"
    "  size INTEGER,\n"
    "  function TEXT,               -- the one that asked for the block\n"
    "  quality TEXT\n"
    ")",

    "CREATE TABLE finding (         -- as in the report\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  dur INTEGER,\n"
    "  kind TEXT,\n"
    "  text TEXT,\n"
    "  track TEXT,                  -- the name of the thread that suffers\n"
    "  object TEXT,\n"
    "  function TEXT,               -- the one that allocates\n"
    "  count INTEGER,               -- how often it happened; the rest is of the longest time\n"
    "  quality TEXT\n"
    ")",

    "CREATE TABLE object_summary (  -- as in the report's objects\n"
    "  name TEXT,\n"
    "  kind TEXT,\n"
    "  handle INTEGER,\n"
    "  takes INTEGER,\n"
    "  gives INTEGER,\n"
    "  failed_sends INTEGER,\n"
    "  waits INTEGER,\n"
    "  wait_ns INTEGER,\n"
    "  max_wait_ns INTEGER,\n"
    "  holds INTEGER,\n"
    "  hold_ns INTEGER,\n"
    "  max_hold_ns INTEGER,\n"
    "  max_level INTEGER,\n"
    "  last_level INTEGER\n"
    ")",

    "CREATE TABLE frame (           -- the frames that threads draw\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  dur INTEGER,                 -- the part that was seen\n"
    "  utid INTEGER,\n"
    "  slice_id INTEGER,            -- its call; of SurfaceFlinger's two, the longer\n"
    "  kind TEXT,\n"
    "  vsync_id INTEGER,\n"
    "  deadline_ns INTEGER,         -- how long it may take\n"
    "  deadline_source TEXT,\n"
    "  is_late INTEGER,\n"
    "  is_whole INTEGER,            -- 0 if an edge of the data or a loss cuts it\n"
    "  quality TEXT\n"
    ")",

    "CREATE TABLE frame_summary (   -- as in the report's frames\n"
    "  utid INTEGER,\n"
    "  kind TEXT,\n"
    "  count INTEGER,               -- of the whole frames\n"
    "  late INTEGER,\n"
    "  delayed INTEGER,\n"
    "  cut INTEGER,\n"
    "  fps REAL,\n"
    "  p50_ns INTEGER,\n"
    "  p90_ns INTEGER,\n"
    "  p95_ns INTEGER,\n"
    "  p99_ns INTEGER,\n"
    "  max_ns INTEGER\n"
    ")",

    "CREATE TABLE startup (         -- app starts, as in the report\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ts INTEGER,\n"
    "  dur INTEGER,\n"
    "  name TEXT,                   -- of the bundle or package\n"
    "  kind TEXT,                   -- cold, warm, hot or NULL\n"
    "  pid INTEGER,\n"
    "  is_complete INTEGER,         -- 1 if it was followed to its first frame\n"
    "  quality TEXT\n"
    ")",

    "CREATE TABLE startup_phase (   -- those of a start add up to its dur\n"
    "  startup_id INTEGER,\n"
    "  ts INTEGER,\n"
    "  dur INTEGER,\n"
    "  name TEXT\n"
    ")",
};

const char *mt_sql_statement(size_t index, struct mt_str *name)
{
    if (index >= MT_COUNT(statements))
        return NULL;
    struct mt_str rest = mt_str_of(statements[index]);
    for (int word = 0; word < 3; word++) /* CREATE TABLE name */
        *name = mt_str_split(&rest, ' ');
    return statements[index];
}

void mt_sql_add_schema(struct mt_buf *buf)
{
    for (size_t i = 0; i < MT_COUNT(statements); i++)
        mt_buf_printf(buf, "%s%s;\n", i ? "\n" : "", statements[i]);
}
