"""The function_graph tracer's output as calls, in each of its forms."""
import itertools
import unittest

import datfile as dat
from support import by_name, json_lines, mtrace, need, report, run, saved, scratch
from sysfile import Event

# Each line is a time in microseconds, a thread, a duration and a body.
LINES = [(10, 1, "", "vfs_read() {"), (10, 1, "  0.700 us", "  lock();"), (11, 1, "", "  copy [ext4]() {"),
         (11, 1, "", "    /* a|b */"), (12, 2, "  0.250 us", "lock(); /* = -22 */"),
         (22, 1, "+ 11.500 us", "  } /* copy [ext4] ret=0x10 */"), (23, 1, "+ 12.900 us", "}")]
TOTALS = {"vfs_read": (1, 12900, 700), "lock": (2, 950, 950), "copy": (1, 11500, 11500)}


def kernel_text(lines=LINES, time=True, cpu=True, proc=True):
    out, running = ["# tracer: function_graph", "#", "# CPU  DURATION      FUNCTION CALLS"], lines[0][1]
    for us, tid, duration, body in lines:
        if tid != running:
            out += [" " + "-" * 42, f" 0)  task{running}-{running}  =>  task{tid}-{tid} ", " " + "-" * 42, ""]
        running = tid
        head = f"  100.{us:06} |  " * time + " 0) " * cpu + f"   task{tid}-{tid}    | " * proc
        out += [f"{head}  ==========> |"] * ("lock" in body) + [f"{head}{duration:14}|  {body}"]
    return "\n".join(out) + "\n"


def totals(path):
    return {name: (row["calls"], row["total_ns"], row["self_ns"])
            for name, row in by_name(report(path)["spans"]).items()}


def rows(path, sql):
    return [tuple(row.values()) for row in json_lines("query", path, sql)]


class KernelText(unittest.TestCase):
    def test_every_choice_of_columns_keeps_the_durations(self):
        for time, cpu, proc in itertools.product((True, False), repeat=3):
            with self.subTest(time=time, cpu=cpu, proc=proc):
                path = saved(kernel_text(time=time, cpu=cpu, proc=proc))
                self.assertEqual(totals(path), TOTALS)
                self.assertEqual(rows(path, "select distinct quality, is_whole from slice where dur > 0"),
                                 [("valid" if time else "estimated", 1)])

    def test_as_users_save_it(self):
        text = kernel_text(proc=False)
        for changed in (text.replace("\n", "\r\n"), "\ufeff" + text, text.split("CALLS\n")[1],
                        "".join(f"[   12.345678] {line}\n" for line in text.splitlines()),
                        "".join(f"2024-01-02T03:04:05Z {line}\n" for line in text.splitlines())):
            self.assertEqual(totals(saved(changed)), TOTALS)

    def test_results_and_comments(self):
        for time in True, False:
            path = saved(kernel_text(time=time))
            self.assertEqual(rows(path, "select int_value from args where key = 'args.retval' order by 1"),
                             [(-22,), (16,)])
            self.assertEqual(rows(path, "select name from slice where is_instant"), [("a|b",)])

    def test_marks_do_not_disturb_the_calls(self):
        lines = [(at + step, 1, *rest) for at, mark in ((10, "B|1|frame"), (50, "E|1")) for step, *rest in
                 ((0, "", "write() {"), (1, "", f"  /* {mark} */"), (3, "  3.000 us", "}"))]
        self.assertEqual(totals(saved(kernel_text(lines))), {"write": (2, 6000, 6000), "frame": (1, 40000, 40000)})

    def test_absent_begins_and_ends(self):
        path = saved(kernel_text([(1, 1, "  9.000 us", "} /* old */"), *LINES[:3], LINES[-1]]))
        health = report(path)["health"]
        self.assertEqual((health["unmatched_ends"], health["stack_mismatches"]), (1, 1))
        self.assertEqual(rows(path, "select quality from slice where name = 'copy'"), [("degraded",)])
        self.assertEqual(totals(path)["vfs_read"][1], 12900)

    def test_exits_only(self):
        lines = [(100, 1, "+ 20.000 us", "  } /* copy */"), (150, 1, "+ 30.000 us", "  } /* copy */"),
                 (160, 2, "+ 40.000 us", "} /* poll */"), (170, 1, "! 100.000 us", "} /* read */"),
                 (300, 1, "+ 50.000 us", "} /* read */")]
        for time in True, False:
            self.assertEqual(totals(saved(kernel_text(lines, time=time))), {
                "copy": (2, 50000, 50000), "poll": (1, 40000, 40000), "read": (2, 150000, 100000)})
        self.assertEqual(rows(saved(kernel_text(lines)), "select ts / 1000 % 1000, depth from slice order by ts, 2"),
                         [(70, 0), (80, 1), (120, 0), (120, 1), (250, 0)])

    def test_a_duration_without_the_sleep_in_it(self):
        path = saved(kernel_text([*LINES[:2], (5000, 1, "  1.000 us", "  lock();"), (5002, 1, "  4.000 us", "}")]))
        self.assertEqual(rows(path, "select dur, quality from slice where depth = 0"), [(4992000, "degraded")])

    def test_outputs(self):
        path, folder = saved(kernel_text()), scratch() / "out"
        mtrace("export", path, "-o", folder)
        self.assertTrue((folder / "trace.html").stat().st_size)
        self.assertIn("copy", mtrace("why", path, "vfs_read").stdout)
        mtrace("diff", path, path)


class TraceCmd(unittest.TestCase):
    def test_the_file_and_its_reports(self):
        steps = [(dat.entry(1, "vfs_read", 0), 10), (dat.entry(1, "lock", 1), 200),
                 (dat.leave(1, "lock", 1, 250, 950), 990), (dat.entry(1, "copy", 1), 1100),
                 (dat.entry(2, "lock", 0), 2000), (dat.leave(2, "lock", 0, 2050, 2300), 2330),
                 (dat.leave(1, "copy", 1, 1150, 12650), 12700), (dat.leave(1, "vfs_read", 0, 60, 12960), 12990)]
        path = saved(dat.trace([Event(10 ** 9 + ns, 0, payload) for payload, ns in steps]))
        self.assertEqual(totals(path), TOTALS)
        self.assertEqual(totals(saved(mtrace("hitrace", "parse", path).stdout)), TOTALS)
        need("trace-cmd")
        for options in (), ("-t",), ("-l",), ("--ts-diff",), ("-O", "fgraph:tailprint"):
            self.assertEqual(totals(saved(run("trace-cmd", "report", *options, "-i", path).stdout)), TOTALS)
