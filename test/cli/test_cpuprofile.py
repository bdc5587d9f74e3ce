""".cpuprofile files. Expected weights are worked out here from the arrays, or come with the corpus."""
import collections
import gzip
import itertools
import json
import re
import unittest

from support import corpus, json_lines, mtrace, need, report, run, saved, scratch


def node(number, name, url="", line=-1, column=-1, **links):
    return {"id": number, "callFrame": {"functionName": name, "scriptId": "1", "url": url, "lineNumber": line,
                                        "columnNumber": column}, "hitCount": 99, **links}


PROFILE = {"nodes": [node(1, "(root)", children=[2, 3]), node(2, "(idle)"),
                     node(3, "", "file:///app/main.js?v=2", 0, 4, children=[4, 5]),
                     node(4, "pay", "file:///app/shop/index.js", 7, 1), node(5, "pay", "node:internal/fs", 9, 1)],
           "startTime": 1000, "endTime": 9000, "samples": [4, 2, 5, 4, 3], "timeDeltas": [5, 10, 200, 3000, 40000]}
TOP = "JavaScript;(anonymous) (main.js:1:5)"
WEIGHTS = {f"{TOP};pay (shop/index.js)": 40010000, "JavaScript;(idle)": 200000,
           f"{TOP};pay (node:internal/fs)": 3000000}
# ArkTS puts its thread and totals first, and escapes nothing.
ARKTS_NAMES = ["(root)", 'say "hi", \\n\tnow', "anonymous", "push(BUILTIN)"]
ARKTS = '{"tid":4711,"startTime":5,"endTime":36,"gcTime":0,"builtinTime":30,"otherTime":1,"nodes":[' + ",".join(
    f'{{"id":{i},"callFrame":{{"functionName":"{name}","moduleName":"entry","scriptId":"1",'
    f'"url":"{"entry/pages/Home.ets" if i in (2, 3) else ""}","lineNumber":4,"columnNumber":2}},'
    f'"hitCount":0,"children":[{i + 1 if i < 4 else ""}]}}'
    for i, name in enumerate(ARKTS_NAMES, 1)) + '],"samples":[4,2],"timeDeltas":[1,30]}'


def weights(*arguments, **options):
    lines = mtrace("export", "--format=folded", *arguments, **options).stdout.splitlines()
    rows = (line.rsplit(" ", 1) for line in lines)
    return {stack: int(weight) for stack, weight in rows if int(weight)}


def changed(**members):
    return json.dumps({**PROFILE, **members})


def by_function(rows):
    """Adds up (name, number) pairs by the name without its script."""
    sums = collections.Counter()
    for name, number in rows:
        sums[re.sub(r" \([^ ]*\)$", "", name)] += number
    return sums


def own_weights(path):
    return by_function((stack.split(";")[-1], weight) for stack, weight in weights(path).items())


class Generated(unittest.TestCase):
    def test_a_sample_weighs_the_time_to_the_next(self):
        self.assertEqual(weights(stdin=changed()), WEIGHTS)
        self.assertEqual([event["ts_ns"] for event in json_lines("decode", stdin=changed())],
                         [1005000, 1015000, 1215000, 4215000, 44215000])

    def test_other_ways_to_save_it(self):
        parents = [dict(row, parent=parent) if parent else dict(row)
                   for row, parent in zip(PROFILE["nodes"], (0, 1, 1, 3, 3))]
        for row in parents:
            row.pop("children", None)
        for content in (json.dumps(PROFILE, indent=2, sort_keys=True).replace("\n", "\r\n").encode("utf-16"),
                        json.dumps(dict(reversed(PROFILE.items()))), changed(nodes=parents[::-1]),
                        json.dumps({"id": 3, "result": {"profile": PROFILE}}), gzip.compress(changed().encode())):
            self.assertEqual(weights(stdin=content), WEIGHTS)

    def test_negative_deltas(self):
        content = changed(samples=[4, 2, 5], timeDeltas=[0, 100, -30])
        self.assertEqual(weights(stdin=content),
                         {f"{TOP};pay (shop/index.js)": 70000, f"{TOP};pay (node:internal/fs)": 30000})
        self.assertEqual(report(stdin=content)["health"]["reordered_events"], 1)

    def test_as_arkts_writes_it(self):
        self.assertEqual({row["name"]: row["total_ns"] for row in report(stdin=ARKTS)["spans"]},
                         dict.fromkeys([ARKTS_NAMES[1] + " (Home.ets)", "anonymous (Home.ets:5:3)", "push(BUILTIN)"],
                                       30000))
        self.assertEqual(json_lines("query", "-", "select tid, name from thread", stdin=ARKTS),
                         [{"tid": 4711, "name": "ArkTS"}])

    def test_it_is_told_from_a_trace(self):
        event = {"ph": "X", "name": "f", "ts": 1, "dur": 2, "pid": 1, "args": {"data": {"cpuProfile": PROFILE}}}
        for trace in [event], {"traceEvents": [event]}, {"samples": [], "metadata": PROFILE, "traceEvents": [event]}:
            self.assertRegex(mtrace("export", "--format=folded", stdin=json.dumps(trace)).stdout, ";f 2000\n")
        self.assertIn(f"{TOP};traceEvents (shop/index.js)", weights(stdin=changed().replace("pay", "traceEvents")))

    def test_a_cut_off_file(self):
        content = changed()
        self.assertEqual(sum(weights(stdin=content[:-4]).values()), 3210000)
        self.assertEqual(report(stdin=content[:-4])["health"]["lost_events"], 1)
        self.assertIn("cut off", mtrace("report", "--strict", stdin=content[:-1], status=3).stderr)
        for size in range(40, content.index("timeDeltas") + 15, 23):
            self.assertIn("cut off before the times", mtrace("report", stdin=content[:size], status=1).stderr)

    def test_bad_files(self):
        for words, content in {"own ancestor": changed(nodes=[node(4, "a", children=[4])]),
                               "two parents": changed(nodes=[node(i, "a", children=[4]) for i in (1, 2)]),
                               "same id": changed(nodes=[node(1, "a")] * 2),
                               'no "samples"': changed(samples=[], timeDeltas=[]),
                               "expected a number": changed(timeDeltas=[None]),
                               "negative or too large": changed(timeDeltas=[9 * 10 ** 15] * 5)}.items():
            self.assertIn(words, mtrace("report", stdin=content, status=1).stderr)
        for words, content in {"node 77 is not": changed(samples=[77] * 5), "other text": changed() * 2}.items():
            self.assertIn(words, mtrace("report", "--strict", stdin=content, status=3).stderr)


class Real(unittest.TestCase):
    def test_what_node_records(self):
        need("node")
        folder = scratch()
        run("node", "--cpu-prof", "--cpu-prof-name=a.cpuprofile", "-e",
            "function spin() { for (const end = Date.now() + 200; Date.now() < end;); } spin()", cwd=folder)
        profile = json.loads((folder / "a.cpuprofile").read_text())
        names = {row["id"]: row["callFrame"]["functionName"] or "(anonymous)" for row in profile["nodes"]}
        timed = sorted(zip(itertools.accumulate(profile["timeDeltas"]), profile["samples"]), key=lambda row: row[0])
        expected = by_function((names[a[1]], (b[0] - a[0]) * 1000) for a, b in zip(timed, timed[1:]))
        self.assertGreater(expected["spin"], 0)
        self.assertEqual(own_weights(folder / "a.cpuprofile"), +expected)

    def test_the_corpus(self):
        for name in "chrome", "node":
            path = corpus(f"binary/{name}.cpuprofile")
            text = corpus(f"binary/{name}.cpuprofile.expected.txt").read_text()
            entries, times = ({function: int(number) for number, function in re.findall(r"(?m)^ +(\d+)  (.*)", part)}
                              for part in text.split("entries in samples")[1].split("us until"))
            result = report(path)
            self.assertEqual(result["events"], int(re.search(r"(\d+) samples", text)[1]))
            reported = by_function((row["name"], row["self_ns"]) for row in result["spans"])
            self.assertEqual({function: reported[function] / 1000 for function in times}, times)
            rows = json_lines("query", path, "select name, count(*) as n from sample group by name")
            queried = by_function((row["name"], row["n"]) for row in rows)
            self.assertEqual({function: queried[function] for function in entries}, entries)

            folder = scratch()
            mtrace("export", path, "-o", f"{folder}/out/")
            self.assertTrue((folder / "out/trace.html").is_file())
            self.assertIn(next(iter(times)), mtrace("diff", path, saved(changed())).stdout)
