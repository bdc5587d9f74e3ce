"""Findings, figures of tasks, objects and the heap in saved reports, sums and summaries."""
import functools
import json
import unittest

from live import info
from scripted import record
from support import DATA, by_name, mtrace, report, saved, scratch

# Four tasks take two mutexes, use a queue and a semaphore, and allocate, at random. Ids are addresses.
RANDOM = r"""
#define ID(n) (0xA0000000u + (n) * 64)
enum { TASKS = 5, BUS = 10, LOG, JOBS, SEM };
static int running, ready[TASKS], waits_for[TASKS], holder[LOG + 1], items, blocks;
static uint8_t stacks[TASKS][256];
RAM_TRACE_QUIET static void wake(int id) { ready[id] = 1; waits_for[id] = 0; ram_trace_task_ready(ID(id)); }
RAM_TRACE_QUIET static void block(int object) {
    ready[running] = 0; waits_for[running] = object; ram_trace_task_wait(object ? ID(object) : 0);
}
RAM_TRACE_QUIET static void wake_waiters(int object) {
    for (int id = 1; id < TASKS; id++) if (!ready[id] && waits_for[id] == object && (object || rand() % 2)) wake(id);
}
void use_lock(int lock) {
    if (holder[lock] == running) { holder[lock] = 0; ram_trace_object_give(ID(lock), 1); wake_waiters(lock); }
    else if (holder[lock]) block(lock);
    else { holder[lock] = running; ram_trace_object_take(ID(lock), 0); }
}
void post(void) { if (items == 2) ram_trace_object_full(ID(JOBS)); else ram_trace_object_give(ID(JOBS), ++items); }
void fetch(void) { if (items) ram_trace_object_take(ID(JOBS), --items); }
void keep(void) { ram_trace_alloc(0xB0000000u + 16 * blocks++, 16); }
void borrow(void) { ram_trace_alloc(0xC0000000u, 100); WORK(3); ram_trace_free(0xC0000000u); }
void lend(void) { ram_trace_alloc(0xC0000000u, 100); WORK(3); ram_trace_free(0xC0000000u); }
RAM_TRACE_QUIET static void turn(void) {
    WORK(1 + rand() % (rand() % 90 ? 300 : 90000));
    int choice = rand() % 16;
    if (!running || choice < 2) {
        ram_trace_isr_enter(3); wake_waiters(rand() % 6 ? 0 : BUS + rand() % 2); WORK(2); ram_trace_isr_exit();
    }
    else if (choice < 7) use_lock(BUS + rand() % 2);
    else if (choice < 9) (choice == 7 ? post : fetch)();
    else if (choice < 12) (choice == 9 ? keep : choice == 10 ? borrow : lend)();
    else if (choice == 12) { ram_trace_object_take(ID(SEM), 0); if (rand() % 200) ram_trace_object_give(ID(SEM), 1); }
    else { stacks[running][255 - rand() % 200] = 1; block(0); }
    int next = TASKS - 1;
    while (!ready[next]) next--;
    if (next != running) ram_trace_task_switch(ID(running = next));
}
void scenario(void) {
    static const char *const names[] = {"idle", "logger", "u\xffi", "net", "control"};
    srand(SEED);
    for (int id = 0; id < TASKS; id++) {
        ram_trace_task_name(ID(id), names[id]); ram_trace_task_priority(ID(id), id - 2);
        ram_trace_task_stack(ID(id), stacks[id], 256, 0); wake(id);
    }
    ram_trace_object_name(ID(BUS), RAM_TRACE_MUTEX, "bus"); ram_trace_object_name(ID(LOG), RAM_TRACE_MUTEX, "log");
    ram_trace_object_name(ID(JOBS), RAM_TRACE_QUEUE, "jobs"); ram_trace_object_capacity(ID(JOBS), 2);
    ram_trace_object_name(ID(SEM), RAM_TRACE_SEMAPHORE, "sem");
    ram_trace_task_switch(ID(0));
    for (int dump = 0; dump < DUMPS; dump++) {
        for (int turns = 20 + rand() % 200; turns; turns--) turn();
        SAVE(); WORK(500); ram_trace_start(RESET);
    }
}"""
WAITS = ("tracks", "findings", "objects", "heap")


def scheduled(seed, dumps=1, reset=1, slots=2048):
    return record(RANDOM, SEED=seed, DUMPS=dumps, RESET=reset, SLOTS=slots)


def saved_report(*arguments):
    return saved(json.dumps(report(*arguments)), "report.json")


def waits(document):
    return {key: document[key] for key in WAITS}


@functools.cache
def parts():
    return [saved_report(*scheduled(seed, dumps=4).args, "--dump=all") for seed in (1, 2, 3)]


class Saved(unittest.TestCase):
    def test_a_report_that_is_loaded_is_the_same(self):
        for path in parts():
            document = json.loads(path.read_text())
            self.assertTrue(all(document[key] for key in WAITS))
            self.assertEqual(by_name(document["objects"])["bus"]["id"], 0xA0000000 + 10 * 64)
            self.assertEqual(waits(report(path)), waits(document))

    def test_batches_give_the_same_sum(self):
        a, b, c = parts()
        at_once = {**report(a, b, c), "notes": None}
        for batches in ((saved_report(a, b), c), (a, saved_report(b, c))):
            self.assertEqual({**report(*batches), "notes": None}, at_once)

    def test_a_sum_against_its_parts(self):
        paths = parts()
        total, documents = report(*paths), [json.loads(path.read_text()) for path in paths]
        jobs = [by_name(document["tracks"])["control"]["job"] for document in documents]
        job, longest = by_name(total["tracks"])["control"]["job"], max(jobs, key=lambda job: job["max_ns"])
        self.assertEqual((job["count"], job["max_ns"], job["max_ts_ns"]),
                         (sum(job["count"] for job in jobs), longest["max_ns"], longest["max_ts_ns"]))
        for figure, join in ((lambda document: by_name(document["objects"])["bus"]["wait_ns"], sum),
                             (lambda document: by_name(document["objects"])["bus"]["max_hold_ns"], max),
                             (lambda document: by_name(document["tracks"])["net"]["stack_used"], max),
                             (lambda document: sum(row["count"] for row in document["findings"]), sum),
                             (lambda document: document["heap"]["allocations"], sum),
                             (lambda document: document["heap"]["peak_bytes"], max)):
            self.assertEqual(figure(total), join(map(figure, documents)))

    def test_traces_add_up_as_their_reports_do(self):
        recording = scheduled(1)
        self.assertEqual(waits(report(recording.log, *recording.args)),
                         waits(report(*[saved_report(*recording.args)] * 2)))

    def test_an_input_without_states_makes_the_delays_unknown(self):
        stateless = saved_report(DATA / "ring-v1.log")
        for inputs in ((parts()[0], stateless), (stateless, parts()[0])):
            self.assertIsNone(by_name(report(*inputs)["tracks"])["control"]["latency"])
            self.assertIn("does not tell when tasks wait",
                          mtrace("report", *inputs, "--budget=control:latency<1s", status=3).stderr)

    def test_impossible_values_are_refused(self):
        text = parts()[0].read_text()
        for change, message in (
                (lambda document: document["findings"][0].update(count=0), "value of findings"),
                (lambda document: document["findings"][0].update(kind="livelock"), "install a newer mtrace"),
                (lambda document: document["objects"][0].update(longest_hold=None), "value of objects"),
                (lambda document: document["heap"].update(peak_bytes="many"), "value of peak_bytes"),
                (lambda document: by_name(document["tracks"])["net"]["job"].update(histogram=[]), "value of histogram"),
                (lambda document: by_name(document["tracks"])["net"]["job"].update(cut_count=2 ** 63 - 1, max_cut_ns=1),
                 "value of job")):
            document = json.loads(text)
            change(document)
            self.assertIn(message, mtrace("report", saved(json.dumps(document)), status=1).stderr)


class Summaries(unittest.TestCase):
    def test_pieces_give_the_report_of_the_raw_bytes(self):
        for reset, slots in ((1, 2048), (1, 256), (0, 2048)):
            with self.subTest(reset=reset, slots=slots):
                recording = scheduled(7, dumps=150, reset=reset, slots=slots)
                room = 30000 + 30 * slots
                raw, derived = scratch() / "raw", scratch() / "derived"
                mtrace("record", "-o", raw, *recording.args)
                mtrace("record", "-o", derived, *recording.args, "--keep=derived",
                       f"--max-size={recording.elf.stat().st_size + room}")
                self.assertEqual(info(derived)["dumps"], 150)
                self.assertGreater(info(derived)["received_bytes"], 4 * room)
                ours, theirs = report(derived), report(raw)
                self.assertGreaterEqual(len({row["kind"] for row in theirs["findings"]}), 4)
                for key in theirs.keys() - {"notes"}:
                    self.assertEqual(ours[key], theirs[key], key)
