"""Budgets on latency, response, jobs, stacks, the heap and findings. Times are in microseconds."""
import json
import unittest
from xml.etree import ElementTree

from kernel import line, switch
from scripted import record, workload
from support import DATA, mtrace, report, saved

US = 1000

KERNEL = r"""
enum { IDLE = 1, LOW, HIGH, SPARE, BUS = 100 };
#define RUN ram_trace_task_switch
#define WAKE ram_trace_task_ready
#define WAIT(object, next) (ram_trace_task_wait(object), RUN(next))
#define TURN(latency, work) (WAKE(HIGH), WORK(latency), RUN(HIGH), WORK(work), WAIT(0, IDLE), WORK(100))
static uint8_t stack[512];
void scenario(void) {
    static const char *const names[] = {0, "idle", "logger", "control", "spare"};
    ram_trace_stop();
    for (int id = SPARE; id >= IDLE; id--) {
        ram_trace_task_name(id, names[id]); ram_trace_task_priority(id, id);
        RUN(id);
        if (id != IDLE) ram_trace_task_wait(0);
    }
    ram_trace_task_stack(HIGH, stack, sizeof stack, 0); stack[212] = 1;
    ram_trace_object_name(BUS, RAM_TRACE_MUTEX, "bus");
    ram_trace_start(1); ram_trace_tick();
    ram_trace_isr_enter(5); WORK(10); ram_trace_isr_exit();
    %s
    ram_trace_tick(); SAVE();
}"""
# Nine latencies of 10 and, at 1,360, one of 50. Each response is 40 longer.
TEN_TURNS = "for (int i = 0; i < 10; i++) TURN(i == 9 ? 50 : 10, 40);"
# `control` is woken at 10, runs for 20, waits 500 for the bus, and runs for 30.
LOCKED = """WAKE(LOW); RUN(LOW); ram_trace_object_take(BUS, 0); WAKE(HIGH); RUN(HIGH); WORK(20); WAIT(BUS, LOW);
    WORK(500); ram_trace_object_give(BUS, 1); WAKE(HIGH); RUN(HIGH); WORK(30); WAIT(0, LOW); WAIT(0, IDLE);"""
# From 30 on, `control` waits for a mutex that it holds.
DEADLOCKED = "WAKE(HIGH); RUN(HIGH); ram_trace_object_take(BUS, 0); WORK(20); WAIT(BUS, IDLE); WORK(900);"
ALLOCATES = "ram_trace_alloc(64, 1000); WORK(5); ram_trace_alloc(4096, 24); ram_trace_free(64);"


def traced(script, **settings):
    return record(KERNEL % script, **settings).args


def results(arguments, *budgets):
    return report(*arguments, *(f"--budget={budget}" for budget in budgets), status=(0, 3))["budgets"]


class Case(unittest.TestCase):
    def verdicts(self, arguments, **expected):
        """Checks the budgets of each verdict on the trace, and on its saved report."""
        wanted = [(budget, verdict) for verdict, budgets in expected.items() for budget in budgets.split()]
        live = results(arguments, *(budget for budget, _ in wanted))
        self.assertEqual([(row["budget"], row["verdict"]) for row in live], wanted)
        self.assertEqual(results([saved(json.dumps(report(*arguments)))], *(budget for budget, _ in wanted)),
                         [{**row, "why": None} for row in live])

    def said(self, arguments, budget, status=3):
        return mtrace("report", *arguments, "--budget", budget, status=status).stdout


class Delays(Case):
    def test_maximum_mean_and_percentiles(self):
        self.verdicts(traced(TEN_TURNS),
                      met="control:latency<=50us control:max_response<=90us control:job<=90us control:latency>=50us "
                          "control:mean_latency<=14us control:p90_latency<=11us control:p50_response>=49us",
                      broken="control:latency<50us control:response<90us control:job<90us control:latency>50us "
                             "control:mean_latency<14us control:p91_latency<=11us control:mean_job>54us",
                      never_ran="nobody:latency<1s")

    def test_only_delays_take_a_prefix(self):
        for budget in ("a:mean_load<1", "a:p0_job<1s", "a:min_latency<1s", "a:_job<1s", "a:stack<1us"):
            self.assertIn("cannot read the budget", mtrace("report", "--budget", budget, status=2).stderr)

    def test_every_format_gives_the_time_of_the_worst(self):
        arguments, budget = traced(TEN_TURNS), "control:latency<=20us"
        words = "BROKEN, at 50.000 us; the worst one took 50.000 us at 0.001360000 s; covers the whole run"
        for form in ("text", "markdown"):
            self.assertIn(words, self.said((*arguments, "--format", form), budget))
        junit = ElementTree.fromstring(self.said((*arguments, "--format=junit"), budget))
        self.assertIn(words, junit.find(".//failure").get("message"))
        self.assertEqual(results(arguments, budget)[0]["worst"],
                         {"ts_ns": 1360 * US, "dur_ns": 50 * US, "quality": "valid"})

    def test_the_input_with_the_worst_is_named(self):
        quick, slow = (saved(json.dumps(report(*traced(f"TURN({latency}, 1);")))) for latency in (5, 7))
        self.assertIn(f"took 7.000 us at 0.000010000 s in {slow};",
                      self.said((quick, slow, quick), "control:latency<1us"))

    def test_one_that_the_end_cuts(self):
        cut = TEN_TURNS + "WAKE(HIGH); WORK(%d);"
        self.verdicts(traced(cut % 50), met="control:latency<=50us")
        self.verdicts(traced(cut % 70), broken="control:latency<70us control:mean_latency<19us",
                      unproven="control:latency<=1s control:mean_latency<=1s control:p99_latency<1s",
                      met="control:p50_latency<=11us")
        self.assertIn("1 of 11 not seen from start to end; the worst one took at least 70.000 us at 0.001550000 s",
                      self.said(traced(cut % 70), "control:latency<=60us"))

    def test_what_is_not_seen_proves_nothing(self):
        unwoken = traced(TEN_TURNS + "RUN(HIGH); WORK(5); WAIT(0, IDLE);")
        self.verdicts(unwoken, broken="control:latency<50us",
                      unproven="control:latency<1s control:response<1s control:mean_job>1us")
        self.assertIn("some of its wake-ups are not in the trace", self.said(unwoken, "control:latency<1s"))
        self.assertIn("never seen to be woken", self.said(traced(TEN_TURNS), "spare:latency<1s"))
        self.assertIn("NOT PROVEN, since the trace does not tell when tasks wait",
                      self.said(workload().args, "main:response<1s"))

    def test_a_glob_passes_over_interrupts_and_the_idle_task(self):
        self.assertEqual({row["name"]: row["verdict"] for row in results(traced(LOCKED), "*:job<=550us")},
                         {"control": "met", "logger": "met", "spare": "unproven"})
        self.assertEqual([row["verdict"] for row in results(traced(LOCKED), "irq 5:job<1s", "i*:job<1s")],
                         ["unproven", "never_ran"])
        self.verdicts(traced(LOCKED), never_ran="i*:job<1s")

    def test_a_response_that_passes_only_without_its_wait_for_a_lock(self):
        self.assertIn("met, at 30.000 us; a response ends at a wait for a lock, and the same limit on 'job' would be "
                      "broken, at 550.000 us", self.said(traced(LOCKED), "control:response<=100us", status=0))
        tight, loose = results(traced(LOCKED), "control:response<=100us", "control:response<=550us")
        self.assertEqual((tight["job"]["verdict"], tight["job"]["value_ns"], "job" in loose),
                         ("broken", 550 * US, False))

    def test_kernel_threads(self):
        text = switch(0, 11, "S", 0)
        for at, latency in ((100, 7), (200, 30)):
            text += (line(at, "comm=t11 pid=11 prio=120 target_cpu=000", pid=0, name="sched_wakeup")
                     + switch(at + latency, 0, "R", 11) + switch(at + 50, 11, "S", 0))
        self.verdicts([saved(text)], met="t11:latency<=30us t1?:response<=50us all:findings<=0",
                      broken="t11:latency<30us t11:response<50us", unproven="deadlock:findings<=0 t11:stack<1K")


class Memory(Case):
    def test_stack(self):
        self.verdicts(traced(TEN_TURNS), met="control:stack<=300", broken="control:stack<0.25K",
                      unproven="spare:stack<1K")

    def test_heap(self):
        self.verdicts(traced(ALLOCATES), met="heap:peak<=1K", broken="heap:peak<1K", never_ran="control:peak<1K")
        self.assertIn("BROKEN, at 1,024 bytes; the peak was at 0.000015000 s",
                      self.said(traced(ALLOCATES), "heap:peak<1K"))
        self.verdicts(traced(ALLOCATES + "ram_trace_free(8);"), broken="heap:peak<1K", unproven="heap:peak<1M")
        self.verdicts(traced(TEN_TURNS), unproven="heap:peak<1M")


class Findings(Case):
    def test_all_or_one_kind(self):
        self.verdicts(traced(DEADLOCKED), broken="all:findings<=0 deadlock:findings<1",
                      met="all:findings<=1 starvation:findings<=0", unproven="heap_growth:findings<=0",
                      never_ran="deadlok:findings<=0")
        self.assertIn("BROKEN, at 1; the gravest is at 0.000030000 s (Deadlock: 'control' waits for 'bus'",
                      self.said(traced(DEADLOCKED), "all:findings<=0"))

    def test_a_glob_takes_the_kinds_that_the_trace_can_show(self):
        self.assertEqual([(row["name"], row["count"]) for row in results(traced(DEADLOCKED), "*:findings<=0")],
                         [("deadlock", 1), ("priority_inversion", 0), ("long_wait", 0), ("starvation", 0),
                          ("full_queue", 0)])
        self.said(traced(TEN_TURNS), "*:findings<=0", status=0)
        for name in ("*", "all"):
            self.assertIn("NOT PROVEN", self.said(workload().args, name + ":findings<=0"))


class OlderInputs(Case):
    def test_they_break_a_budget_but_meet_none(self):
        new = report(*traced(TEN_TURNS + ALLOCATES))
        keys = json.loads((DATA / "report-v1.json").read_text())
        old = {key: value for key, value in new.items() if key in keys}
        old["tracks"] = [{key: row[key] for key in keys["tracks"][0]} for row in new["tracks"]]
        old, new = saved(json.dumps(old)), saved(json.dumps(new))
        loose = "control:latency<1s control:mean_job<1s control:stack<1K heap:peak<1M all:findings<=0"
        self.verdicts([old], unproven=loose)
        self.verdicts([old, new], unproven=loose, broken="control:latency<50us heap:peak<1K")
        self.verdicts([DATA / "capture-v1-derived", new], unproven="control:stack<1K heap:peak<1M all:findings<=0")
        self.assertEqual({row["reason"][:15] for row in results([new, old], *loose.split())}, {"an older mtrace"})

    def test_the_report_says_what_they_lack(self):
        old, new = DATA / "report-v1.json", saved(json.dumps(report(*traced(DEADLOCKED))))
        self.assertEqual([report(old)[key] for key in ("has_old_input", "findings", "objects")], [True, None, None])
        total = report(saved(json.dumps(report(old, new))), new)
        self.assertEqual((total["has_old_input"], total["findings"][0]["count"]), (True, 2))
        self.assertIn("an older mtrace stored add no findings", mtrace("report", old, new).stdout)
