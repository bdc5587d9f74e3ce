"""Objects that a stream describes only after their first events."""
import unittest

import scripted
from live import record
from support import json_lines, report

# Each round creates an object in the same place, waits for it 50 times, and deletes it.
FIRMWARE = r"""
char heap[64];
RAM_TRACE_QUIET static void send(void)
{
    for (int i = 0; i < 8; i++)
        ram_trace_stream(print, NULL, RAM_TRACE_BINARY);
}
void await(uint32_t object) {
    ram_trace_task_wait(object); ram_trace_task_switch(2); WORK(10);
    ram_trace_object_give(object, 1); ram_trace_task_ready(1); ram_trace_task_switch(1); WORK(10);
}
void scenario(void) {
    uint32_t object = (uint32_t)(uintptr_t)&heap[16];
    ram_trace_task_name(1, "waiter"); ram_trace_task_name(2, "giver"); ram_trace_task_switch(1);
    ram_trace_start(1);
    for (int i = 0; i < QUIET * 100; i++) { ram_trace_task_switch(2); WORK(1); ram_trace_task_switch(1); send(); }
    for (int round = 0; round < 40; round++) {
        ram_trace_object_name(object, round < 39 ? RAM_TRACE_EVENT : LAST_KIND, NULL);
        for (int i = 0; i < 50; i++) await(object);
        send();
        ram_trace_object_end(object);
        WORK(10);
        send();
    }
    ram_trace_stop();
    send();
}"""


def stream(last_kind="RAM_TRACE_EVENT", quiet=0):
    return scripted.record(FIRMWARE, "-no-pie", MODE="RAM_TRACE_MODE_STREAM", LAST_KIND=last_kind, SLOTS=4096,
                           QUIET=quiet)


def live_report(recording):
    return report(record(recording.log, "--elf", recording.elf, "--keep=derived", "--budget=await:max<=1s").folder)


def waits(document):
    return sorted((row["name"], row["waits"]) for row in document["objects"])


class Recreated(unittest.TestCase):
    def test_it_has_one_row(self):
        for document in (report(*stream().args), live_report(stream())):
            self.assertEqual(waits(document), [("event heap+0x10", 2000)])

    def test_the_first_one_is_described_late_too(self):
        self.assertEqual(waits(live_report(stream(quiet=1))), [("event heap+0x10", 2000)])

    def test_a_wrong_presumption_is_said(self):
        self.assertIn("'queue heap+0x10' was described too late", str(live_report(stream("RAM_TRACE_QUEUE"))))

    def test_decode_of_a_file_has_the_name_from_the_start(self):
        self.assertEqual({event["track"] for event in json_lines("decode", *stream().args) if event["kind"] == "give"},
                         {"event heap+0x10"})
