"""Reading streams: as they arrive, across pieces, and with blocks lost, damaged, repeated and delayed."""
import gzip
import os
import random
import select
import subprocess
import unittest

import scripted
import streamed
from streamed import END, EVENTS, SYNC, blocks_of, changed, frame, line, sent
from support import ENVIRONMENT, MTRACE, by_name, confined, json_lines, mtrace, report

# No two events have the same time, so the time identifies each.
STEPS = r"""
void leaf(void) { WORK(3); }
void filter(int i) { WORK(1 + i % 200); leaf(); WORK(1); leaf(); WORK(1); }
void step(int i) { WORK(7); filter(i); WORK(2); ram_trace_counter("round", i); WORK(1); }
void scenario(void) {
    for (int i = 0; i < ROUNDS; i++) { step(i); WORK(PAUSE); if (i % 8 == 0 && i % 500 >= STALL) SEND(); }
    FINISH();
}"""
PER_ROUND = 9

HANDLERS = r"""
void leaf(void) { WORK(3); }
void uart_handler(void) { ram_trace_isr_enter(5); WORK(20); leaf(); ram_trace_isr_exit(); }
void step(int i) { WORK(50); for (int n = i % 3; n >= 0; n--) leaf(); WORK(40); uart_handler(); WORK(30); }
void scenario(void) { for (int i = 0; i < 9000; i++) { step(i); if (i % 50 == 0) SEND(); } FINISH(); }"""

# The timestamp counts only the 100 us of work in each tick of 1 ms.
SLEEPER = r"""
void job(void) { WORK(100); }
void scenario(void) {
    ram_trace_task_name(1, "idle"); ram_trace_task_name(2, "worker"); ram_trace_task_switch(1);
    for (int i = 0; i < 12000; i++) {
        ram_trace_isr_enter(-1); ram_trace_clock(i, 1000); ram_trace_isr_exit();
        ram_trace_task_switch(2); job(); ram_trace_task_switch(1);
        if (i % 20 == 0) SEND();
    }
    FINISH();
}"""

# The task `stuck` has no event after the first few, so only the kernel's table tells of it later.
KERNEL = r"""
void job(void) { WORK(10); }
void scenario(void) {
    ram_trace_task_name(1, "idle"); ram_trace_task_name(2, "worker"); ram_trace_task_name(3, "stuck");
    ram_trace_task_priority(3, 4); ram_trace_object_name(9, RAM_TRACE_QUEUE, "inbox");
    ram_trace_task_switch(3); ram_trace_task_wait(9); ram_trace_task_switch(1);
    for (int i = 0; i < 20000; i++) {
        WORK(90); ram_trace_task_ready(2); ram_trace_task_switch(2);
        job(); ram_trace_task_wait(0); ram_trace_task_switch(1);
        if (i % 10 == 0) SEND();
    }
    FINISH();
}"""


def steps(**settings):
    return streamed.record(STEPS, **{"ROUNDS": 2000, "PAUSE": 5, "STALL": 0, **settings})


def recorded(recording):
    """The recorded events that decode prints, without the ends that it infers and the marks of losses."""
    return [(event["ts_ns"], event["kind"], event["name"]) for event in json_lines("decode", *recording.args)
            if event["kind"] in ("begin", "end", "counter") and event["track"] != "lost events"]


def accounted(document):
    health = document["health"]
    return document["events"] + health["lost_events"] + health["dropped_events"] + health["overwritten_events"]


def damage(blocks, draw, encode):
    """Yields bytes. The first four blocks and the end arrive, so that the totals are known."""
    timed = []
    for at, block in enumerate(blocks):
        data = encode(block)
        fate = draw.random() if 3 < at < len(blocks) - 1 else 1
        if fate < 0.02:
            continue
        if fate < 0.04:
            place = draw.randrange(12, len(data) - 6)
            data = data[:place] + bytes([data[place] ^ 1]) + data[place + 1:]
        elif fate < 0.05:
            data = data[:draw.randrange(len(data) - 6)]
        elif fate < 0.08:
            timed.append((at + draw.randrange(40), data))
        elif fate < 0.1:
            data = b"sensor: 12 mV\r\n" + data
        timed.append((at + (draw.randrange(100) if 0.1 <= fate < 0.13 else 0), data))
    return [data for _, data in sorted(timed, key=lambda pair: pair[0])]


class Whole(unittest.TestCase):
    def test_a_stream_of_many_pieces_has_every_call(self):
        for encoding in ("RAM_TRACE_BINARY", "RAM_TRACE_TEXT"):
            with self.subTest(encoding):
                document = report(*steps(ROUNDS=20000, ENCODING=encoding).args, "--strict", "--whole")
                spans = by_name(document["spans"])
                self.assertEqual((document["events"], document["missing_ns"]), (20000 * PER_ROUND, 0))
                self.assertEqual((spans["leaf"]["calls"], spans["leaf"]["total_ns"]), (40000, 120000000))
                self.assertEqual(spans["step"]["total_ns"], 1000 * sum(19 + i % 200 for i in range(20000)))

    def test_counts_and_times_pass_32_bits(self):
        recording = steps(ROUNDS=300, PAUSE=20000000, STALL=0, SLOTS=256)
        blocks = [changed(block, index=(block.index - 9) % 2**32, events=block.events + 2**32 - 99)
                  for block in blocks_of(recording)]
        document = report(*sent(recording, blocks).args)
        self.assertEqual((document["events"], document["health"]["overwritten_events"]), (2700, 2**32 - 99))
        self.assertEqual(recorded(sent(recording, blocks)), recorded(recording))
        self.assertGreater(recorded(recording)[-1][0], 299 * 20000000 * 1000)

    def test_a_stream_without_its_end_is_not_damaged(self):
        recording = steps()
        blocks = blocks_of(recording)
        done = mtrace("report", *sent(recording, blocks[:-1] + [frame(blocks[-1])[:9]]).args, "--strict")
        self.assertIn("no end block", done.stderr + done.stdout)

    def test_memory_does_not_grow(self):
        confined("report", *steps(ROUNDS=600000).args, "--jobs=1", "--strict", mib=64)

    def test_a_handler_that_spans_two_pieces(self):
        recording = streamed.record(HANDLERS)
        events = [event for event in json_lines("decode", *recording.args) if event["name"] == "uart_handler"]
        self.assertEqual((len(events), len({event["track"] for event in events})), (18000, 1))
        spans = by_name(report(*recording.args, "--strict")["spans"])
        self.assertEqual((spans["step"]["self_cpu_ns"], spans["uart_handler"]["self_cpu_ns"]),
                         (9000 * 120000, 9000 * 20000))

    def test_restored_sleep_carries_on(self):
        recording = streamed.record(SLEEPER)
        begins = [ts_ns for ts_ns, kind, name in recorded(recording) if (kind, name) == ("begin", "job")]
        self.assertEqual(begins, [i * 1000000 for i in range(12000)])
        self.assertEqual(report(*recording.args)["duration_ns"], 11999 * 1000000 + 100000)


class Losses(unittest.TestCase):
    def check(self, recording, truth, total):
        document = report(*recording.args)
        self.assertEqual(accounted(document), total)
        events = recorded(recording)
        self.assertEqual(events, sorted(set(events)))
        self.assertLessEqual({event for event in events if event[1] != "end"}, truth)
        return document

    def test_seeded_damage_invents_nothing_and_counts_every_loss(self):
        truth = set(recorded(steps()))
        self.assertEqual(len(truth), 2000 * PER_ROUND)
        for seed in range(12):
            with self.subTest(seed=seed):
                recording = steps(STALL=60, SLOTS=256) if seed % 3 == 0 else steps()
                parts = damage(blocks_of(recording), random.Random(seed), line if seed % 2 else frame)
                document = self.check(sent(recording, parts), truth, 2000 * PER_ROUND)
                self.assertGreater(document["health"]["bad_blocks"], 0)

    def test_an_overflow_is_missing_time(self):
        document = self.check(steps(STALL=60, SLOTS=256), set(recorded(steps())), 2000 * PER_ROUND)
        self.assertEqual(document["health"]["lost_events"], 0)
        self.assertGreater(document["health"]["dropped_events"], 4 * 30 * PER_ROUND)
        self.assertGreater(document["missing_ns"], 4 * 30 * 24000)

    def test_joining_at_any_byte(self):
        recording = steps()
        truth, data = set(recorded(recording)), recording.log.read_bytes()
        for start in random.Random(1).sample(range(1, len(data) * 3 // 4), 6):
            with self.subTest(start=start):
                document = self.check(sent(recording, [data[start:]]), truth, 2000 * PER_ROUND)
                self.assertEqual((document["health"]["lost_events"], document["health"]["bad_blocks"]), (0, 0))

    def test_a_late_join_learns_names_and_states_from_their_repeats(self):
        recording = streamed.record(KERNEL)
        blocks = blocks_of(recording)
        document = report(*sent(recording, blocks[len(blocks) // 4:-30]).args)
        stuck = by_name(document["tracks"])["stuck"]
        self.assertEqual((stuck["blocked_ns"], stuck["priority"]), (document["duration_ns"], 4))

    def test_repeats_and_short_delays_lose_nothing(self):
        recording = steps()
        draw = random.Random(2)
        blocks = blocks_of(recording)
        mixed = sorted(blocks + blocks[5:-20:7], key=lambda block: block.index + draw.randrange(6))
        self.assertEqual(recorded(sent(recording, mixed)), recorded(recording))
        health = report(*sent(recording, mixed).args, "--strict")["health"]
        self.assertEqual(health["repeated_lines"], len(blocks[5:-20:7]))

    def test_a_lost_block_costs_the_events_up_to_the_next_sync_block(self):
        recording = steps()
        blocks = blocks_of(recording)
        lost = next(block for block in blocks[40:] if block.type == EVENTS)
        sync = next(block for block in blocks[lost.index:] if block.type == SYNC)
        damaged = sent(recording, [block for block in blocks if block != lost])
        health = report(*damaged.args)["health"]
        self.assertEqual((health["bad_blocks"], health["lost_events"]), (1, sync.events - lost.events))
        self.assertNotIn("save", mtrace("decode", *damaged.args).stderr)

    def test_many_losses_give_few_messages(self):
        recording = steps(ROUNDS=20000)
        damaged = sent(recording, [block for block in blocks_of(recording) if block.index % 20 != 19])
        self.assertLess(len(mtrace("decode", *damaged.args).stderr.splitlines()), 20)


class Neighbors(unittest.TestCase):
    def test_a_reboot_starts_a_new_stream_whatever_its_id(self):
        recording = steps()
        blocks = blocks_of(recording)
        cut = next(block for block in blocks[60:] if block.type == SYNC)
        self.assertEqual(blocks[-1].type, END)
        for first, events in ((blocks, 18000), (blocks[:cut.index], cut.events)):
            for step in (0, 1):
                with self.subTest(events=events, step=step):
                    second = [changed(block, id=block.id ^ step) for block in blocks]
                    self.assertEqual(report(*sent(recording, first + second).args)["events"], events + 18000)

    def test_streams_among_dumps(self):
        dump, stream = scripted.workload().log.read_bytes(), steps(ENCODING="RAM_TRACE_TEXT").log.read_bytes()
        log = scripted.edited(steps(), dump + b"boot\n" + stream + b"boot\n" + dump).log
        self.assertEqual([report(log, f"--dump={n}")["events"] for n in (1, 2, 3)],
                         [scripted.EVENTS, 18000, scripted.EVENTS])

    def test_a_change_of_encoding_is_not_passed_over_in_silence(self):
        recording = steps()
        blocks = blocks_of(recording)
        for first, second, other in ((frame, line, "ring"), (line, frame, "ring-binary")):
            log = sent(recording, [*map(first, blocks[:50]), *map(second, blocks[50:])]).log
            self.assertIn(f"--input-format {other}\n", mtrace("report", log).stderr)

    def test_three_cores_save_at_once(self):
        logs = [scripted.lines_of(scripted.workload(pair_flags=(f"-DRAM_TRACE_CORE={core}",))) for core in range(3)]
        log = scripted.edited(steps(), [text for lines in zip(*logs) for text in lines]).log
        document = report(log, "--dump=all")
        self.assertEqual((document["events"], document["health"]["bad_blocks"]), (3 * scripted.EVENTS, 0))

    def test_a_stream_far_into_a_log_or_compressed(self):
        recording = steps(ENCODING="RAM_TRACE_TEXT")
        data = recording.log.read_bytes()
        for content in (b"booting\n" * 40000 + data, gzip.compress(data), data.decode().encode("utf-16")):
            self.assertEqual(report(*scripted.edited(recording, content).args, "--strict")["events"], 18000)


class Arrival(unittest.TestCase):
    def start(self, recording):
        return subprocess.Popen([MTRACE, "decode", "-", "--elf", recording.elf, "--format=json"], bufsize=0,
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                env=ENVIRONMENT)

    def test_decode_prints_a_block_before_the_next_one_comes(self):
        recording = steps(ROUNDS=100)
        blocks = blocks_of(recording)
        for encode in (frame, line):
            with self.subTest(encode.__name__), self.start(recording) as process:
                printed = b""
                for block, after in zip(blocks, blocks[1:]):
                    process.stdin.write(b"log\n" + encode(block))
                    while printed.count(b"\n") < after.events:
                        self.assertTrue(select.select([process.stdout], [], [], 60)[0], f"block {block.index}")
                        printed += os.read(process.stdout.fileno(), 1 << 16)
                self.assertEqual(printed.count(b"\n"), 100 * PER_ROUND)

    def test_the_output_does_not_depend_on_how_the_bytes_are_split(self):
        recording = steps(ROUNDS=300)
        for seed, encode in enumerate((frame, line)):
            draw = random.Random(seed)
            data = b"".join(damage(blocks_of(recording), draw, encode))
            with self.start(recording) as process:
                expected = process.communicate(data)[0]
            with self.start(recording) as process:
                printed = b""
                while data:
                    data = data[process.stdin.write(data[:draw.choice((1, 2, 7, 90))]):]
                    if select.select([process.stdout], [], [], 0.0002)[0]:
                        printed += os.read(process.stdout.fileno(), 1 << 16)
                self.assertEqual(printed + process.communicate()[0], expected)
