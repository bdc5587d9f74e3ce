"""The parts of a systrace page around its ftrace text."""
import unittest

from kernel import line
from support import mtrace, report, saved
from test_frames import text, vsync

VIEWER = """<script>
if(!find(/^  <script class="trace-data" type="application\\/text">$/))return;
if(!find(/^  var linuxPerfData = "/))return;
worker-7 [000] 1.0
</script>
"""
DUMP = """PROCESS DUMP
USER      PID  PPID    VSZ   RSS WCHAN  PC S NAME            COMM
system     10     1  90000  2000 0       0 S shop_server     [Binder:10_3]
system     20     1  90000  2000 do_wait 0 S vendor.painter  painter
root       30     2      0     0 irq_thread 0 S [irq/9-big cat]  30
u0_a1      40     1  90000  2000 0       0 S zygote          main
USER      PID   TID CMD
system     10    10 Binder:10_3
system     10    11 pool-1 (Cleane
system     20    21 brush
root       30    30 irq/9-big cat
u0_a1      40    41 stale
"""


def page(*elements):
    return saved("<!DOCTYPE html>\n<title>Android System Trace</title>\n" + VIEWER + "".join(
        f'  <script class="trace-data" type="application/text">\n{element}  </script>\n' for element in elements))


class Pages(unittest.TestCase):
    def test_only_ftrace_text_can_be_damaged(self):
        ftrace = "# tracer: nop\n" + line(1, "B|10|a") + line(2, "E|10")
        others = DUMP, "OTHER DUMP\nworker-7 [000] 1.0\n", '{"traceEvents": [\n]}\n'
        for elements in (*others, ftrace), (ftrace, *others), (DUMP + ftrace,):
            self.assertEqual(report("--strict", page(*elements))["events"], 2)
        broken = "   t11-11 (   10) [000] .... 1.00\n"
        for damaged in ftrace + "what\n", ftrace + "{what\n", broken + line(1, "I|10|a"):
            self.assertIn("skipped", mtrace("report", "--strict", page(DUMP, damaged), status=3).stderr)

    def test_the_dump_completes_the_records(self):
        ftrace = text(*(vsync(1000 * tid, 100, pid=tid, tgid=tgid, task=task) for tid, tgid, task in (
            (10, 10, "Binder:10_3"), (11, 10, "<...>"), (21, 20, "renamed"), (30, 30, "<...>"), (40, 40, "org.shop"),
            (41, 50, "<...>"))))
        for elements in (DUMP, ftrace), (ftrace, DUMP):
            self.assertEqual({row["id"]: (row["track"], row["process"]) for row in report(page(*elements))["frames"]}, {
                10: ("Binder:10_3", "shop_server"), 11: ("pool-1 (Cleane", "shop_server"),
                21: ("renamed", "vendor.painter"), 30: ("irq/9-big cat", "irq/9-big cat"),
                40: ("org.shop", "org.shop"), 41: ("thread-41", None)})

    def test_the_dump_gives_a_thread_its_process(self):
        path = page(DUMP, "<...>-21 [000] 1.000000: tracing_mark_write: hello\n")
        self.assertRegex(mtrace("query", path, "select * from track").stdout, r"brush")
        self.assertRegex(mtrace("query", path, "select * from process").stdout, r"\b20\b.*vendor.painter")


if __name__ == "__main__":
    unittest.main()
