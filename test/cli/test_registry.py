"""The format registry, on small formats of our own."""
import ipaddress
import random
import struct
import unittest
import uuid

import support
import sysfile

INT, LONG = ("int a", 4, 1), ("unsigned long a", 8, 0)
HONGMENG_TEXT = "((char *)((void *)((char *)REC + (REC->__data_loc_{} & 0xffff))))"


def parse(content, *options):
    return support.json_lines("hitrace", "parse", support.saved(content), *options)


def render_all(cases, name="probe", **options):
    """Each case is (fields, print fmt, the bytes after the common fields)."""
    formats = "".join(sysfile.format_block(name, at, fields, print_fmt)
                      for at, (fields, print_fmt, _) in enumerate(cases, 1))
    events = [sysfile.Event(at, 3, sysfile.payload(at, 7, body))
              for at, (*_, body) in enumerate(cases, 1)]
    records = parse(sysfile.capture(formats, events, **options))
    assert len(records) == len(cases)
    return records


def render(fields, print_fmt, body, **options):
    return render_all([(fields, print_fmt, body)], **options)[0]


def line(name, content):
    return f"task-7 [000] .... 1.000000: {name}: {content}\n"


def fields_of(name, content, *options):
    return parse(line(name, content), *options)[0]["fields"]


class Expressions(unittest.TestCase):
    TYPES = [("s8", "b"), ("u8", "B"), ("short", "h"), ("u16", "H"), ("int", "i"),
             ("unsigned int", "I"), ("long", "q"), ("unsigned long", "Q")]

    def expression(self, rng, depth):
        if not depth:
            return rng.choice([f"REC->f{rng.randrange(8)}"] * 3 + [
                rng.choice(["7", "0x80000000", "2147483648", "3U", "5UL", "017", "'a'", "1LL"])])
        a, b, c = (self.expression(rng, rng.randrange(depth)) for _ in range(3))
        sign = rng.choice("+ - * & | ^ < > <= >= == != && ||".split())
        return rng.choice([
            f"{a} {sign} {b}", f"({a} {sign} {b})", f"({a} ? {b} : {c})",
            f"{rng.choice('-~!')}({a})", f"({rng.choice(self.TYPES)[0]})({a})",
            f"(({a}) {rng.choice(['<<', '>>'])} {rng.randrange(32)})",
            f"(({a}) {rng.choice('/%')} ((({b}) & 63) + 1))", f"sizeof({a})"])

    def test_agree_with_a_c_compiler(self):
        support.need("cc")
        rng = random.Random(1)
        layout = "<" + "".join(code for _, code in self.TYPES)
        fields = [(f"{kind} f{at}", struct.calcsize(code), int(code.islower()))
                  for at, (kind, code) in enumerate(self.TYPES)]
        cases, source = [], ""
        for _ in range(600):
            spec = rng.choice(["%d", "%u", "%x", "%hhd", "%hu", "%-12d|", "%012d", "%+d", "%.9X",
                               "%14o", "%lld", "%llu", "%20llx"])
            cast = "long long" if "ll" in spec else "int"
            text = f'"{spec}", ({cast})({self.expression(rng, 4)})'
            body = rng.randbytes(struct.calcsize(layout))
            cases.append((fields, text, body))
            values = ", ".join(f"{value % 2 ** 64}ULL" for value in struct.unpack(layout, body))
            source += f'*REC = (struct event){{{values}}}; printf({text}); puts("");\n'
        program = support.scratch() / "program"
        support.run("cc", "-w", "-fwrapv", "-xc", "-o", program, "-", stdin=(
            "#include <stdio.h>\n"
            "typedef signed char s8; typedef unsigned char u8; typedef unsigned short u16;\n"
            f"struct event {{{''.join(field[0] + ';' for field in fields)}}} REC[1];\n"
            f"int main(void) {{{source}}}"))
        for case, record, wanted in zip(cases, render_all(cases),
                                        support.run(program).stdout.splitlines(), strict=True):
            self.assertEqual(record["content"], wanted, case[1])

    def test_long_has_the_kernels_size(self):
        text = '"%lx %ld %d", ~REC->a, REC->a << 31, (int)sizeof(long)'
        narrow = render([("unsigned long a", 4, 0)], text, struct.pack("<I", 1), word_size=4)
        wide = render([LONG], text, struct.pack("<Q", 1), word_size=8)
        self.assertEqual(narrow["content"], f"fffffffe {-2 ** 31} 4")
        self.assertEqual(wide["content"], f"fffffffffffffffe {2 ** 31} 8")


class Rendering(unittest.TestCase):
    def check(self, cases, **options):
        for case, record in zip(cases, render_all([case[:3] for case in cases], **options)):
            self.assertEqual(record["content"], case[3], case[1][:200])

    def test_helpers(self):
        flags = '"%s", __print_flags(REC->a, "|", {1, "A"}, {1 << 1, "B"}, {UNRESOLVED, "C"})'
        names = '"%s", __print_symbolic(REC->a, {-1, "minus"}, {2, "two"}, {0, ((void *)0)})'
        array = [("u8 a[4]", 4, 0)]
        self.check([([INT], text, struct.pack("<i", value), wanted) for text, value, wanted in [
            (flags, 3, "A|B"), (flags, 0x11, "A|0x10"), (flags, 0, ""), (names, -1, "minus"),
            (names, 2, "two"), (names, 0, "0x0"), ('"%#x 100%%", REC->a', 0, "0x0 100%"),
            ('"%*d|%.*s", 4, REC->a, 2, "abc"', 5, "   5|ab"),
            ('"%x", __fswab16(REC->a)', 0x1234, "3412"), ('"a="%d"", REC->a', 1, 'a="1"'),
            ('"a\\tb" "\\x41\\101\n%d\\n", REC->a', 1, "a\tbAA\n1")]] + [
            (array, '"%s", __print_hex(REC->a, 3)', b"\1\2\xff\4", "01 02 ff"),
            (array, '"%s", __print_hex_str(REC->a, 4)', b"\1\2\xff\4", "0102ff04"),
            (array, '"%s", __print_array(REC->a, 2, 2)', b"\1\2\xff\4", "{0x201,0x4ff}"),
            (array, '"%d %d", REC->a[2], *(u16 *)REC->a', b"\1\2\xff\4", "255 513")])

    def test_strings(self):
        located = [("__data_loc char[] s", 4, 0)]
        body = struct.pack("<HH", 12, 4) + b"abc\0"
        self.check([
            (located, '"%s %d", __get_str(s), __get_dynamic_array_len(s)', body, "abc 4"),
            (located, '"%s", ' + HONGMENG_TEXT.format("s"), body, "abc"),
            (located, '"%s", __get_bitmask(s)', body, "00636261"),
            ([("__rel_loc char[] s", 4, 0)], '"%s", __get_rel_str(s)',
             struct.pack("<HH", 1, 3) + b"abc\0", "bc"),
            ([("char s[4]", 4, 0), INT], '"%s", REC->s', b"fullmore", "full")])

    def test_network_addresses(self):
        rng = random.Random(2)
        six = [bytes(b for _ in range(8) for b in rng.choice([b"\0\0", b"\0\0", b"\1\xa0"]))
               for _ in range(50)]
        data = bytes(range(160, 176))
        self.check([([("u8 a[16]", 16, 0)], f'"{spec}", REC->a', body, wanted)
                    for spec, body, wanted in [
            ("%pM", data, data[:6].hex(":")), ("%pMR", data, data[5::-1].hex(":")),
            ("%pm", data, data[:6].hex()), ("%pI4", data, "160.161.162.163"),
            ("%pI6", data, ipaddress.ip_address(data).exploded), ("%3phC", data, "a0:a1:a2"),
            ("%pU", data, str(uuid.UUID(bytes=data))), ("%12pbl", data, "5,7-8"),
            ("%pUL", data, str(uuid.UUID(bytes_le=data)).upper()),
            ("%pI6c", bytes(10) + b"\xff\xff\xc0\0\2\1", "::ffff:192.0.2.1"),
            ("%pISpc", b"\2\0\0\x50\xc0\0\2\1" + bytes(8), "192.0.2.1:80"),
        ] + [("%pI6c", body, ipaddress.ip_address(body).compressed) for body in six]])

    def test_symbols_and_printk(self):
        extra = (sysfile.segment(32, "1000 T first\n1100 t second\t[module]\n1200 T end\n") +
                 sysfile.segment(31, '0x50 : "fixed"\n0x60 : "%s=%d %c %llx\\n"\n'))
        self.check([([LONG], '"%ps %pS %s", REC->a, REC->a, 0x50', struct.pack("<Q", value), wanted)
                    for value, wanted in [(0x1104, "second second+0x4 fixed"),
                                          (0x999, "0x999 0x999 fixed")]], extra=extra)
        ip = ("unsigned long ip", 8, 0)
        self.check([([ip, ("const char * fmt", 8, 0), ("u32 buf[]", 0, 0)],
                     '"%ps: %s", (void *)REC->ip, REC->fmt',
                     struct.pack("<QQ4sic3xQ", 0x1000, 0x60, b"n", -2, b"c", 2 ** 40),
                     "first: n=-2 c 10000000000")], name="bprint", extra=extra)
        self.check([([ip, ("char buf[]", 0, 0)], '"%ps: %s", (void *)REC->ip, REC->buf',
                     bytes(8) + b"B|1|x\n\0", "B|1|x")], name="print", word_size=8)

    def test_integers_of_every_size_under_decimal_conversions(self):
        def fit(value, code):
            size = struct.calcsize(code)
            return struct.unpack(code, (value % 256 ** size).to_bytes(size, "little"))[0]

        conversions = [("%hhd", "b"), ("%hu", "H"), ("%03d", "i"), ("%08u", "I"), ("%09d", "i"),
                       ("%lld", "q"), ("%llu", "Q")]
        cases = []
        for name, code in Expressions.TYPES[:6] + [("s64", "q"), ("u64", "Q")]:
            field = (f"{name} a", struct.calcsize(code), int(code.islower()))
            for value in (fit(each, code) for each in (0, 7, -7, 10 ** 8, -10 ** 8, 2 ** 63)):
                cases += [([field], f'"{text}", (long long)REC->a', struct.pack(code, value),
                           text.replace("h", "").replace("l", "") % fit(value, shown))
                          for text, shown in conversions]
        self.check(cases)

    def test_threads_whose_ids_share_their_low_bits_keep_their_names(self):
        tasks = [(7, 7, "seven"), (7 + 2 ** 16, 9, "other"), (7 + 2 ** 17, 9, "long" * 12)]
        events = [sysfile.Event(at * 10 ** 9, at % 5, sysfile.payload(1, tasks[at // 2 % 3][0], bytes(4)))
                  for at in range(12)]
        capture = sysfile.capture(sysfile.format_block("probe", 1, [INT], '"x"'), events, tasks)
        text = support.run(support.MTRACE, "hitrace", "parse", support.saved(capture)).stdout
        self.assertEqual([each for each in text.splitlines() if not each.startswith("#")],
                         [f"{name:>16}-{tid:<5} ({tgid:5}) [{at % 5:03}] .... {at:5}.000000: probe: x"
                          for at in range(12) for tid, tgid, name in [tasks[at // 2 % 3]]])

    def test_hongmeng(self):
        info = struct.pack("<II", 0xf0, 21 | 2 << 10 | 1 << 12 | 5 << 13 | 9 << 16 | 100 << 21)
        self.check([([INT], '"%s", hm_trace_tcb_state2str(REC->a)', struct.pack("<i", value), wanted)
                    for value, wanted in [(0, "R"), (2, "D"), (0x100, "R+"), (3, "?")]] + [
            ([INT], '"%s", trace_cmdline_of(REC->a, tmp)', struct.pack("<i", 7), "seven"),
            ([INT], '"%s", trace_cmdline_of(REC->a, tmp)', bytes(4), "tppmgr-idle-3"),
            ([("char a[8]", 8, 0)], '"%s", hm_trace_tcb_unpack_schedinfo(REC->a, sizeof(REC->a))',
             info, "f0,42,2,1,5,9,100")], tasks=[(7, 7, "seven")])
        self.check([([("__data_loc char[] buffer", 4, 1)], '"%s", ' + HONGMENG_TEXT.format("buffer"),
                     struct.pack("<HH5s", 12, 5, b"E|7|"), "E|7")], name="print")
        self.check([([("u64 caller", 8, 0)] + [(f"int {name}", 4, 1) for name in
                                               ("pid", "iowait", "cnode_idx", "delay")],
                     '"pid=%d iowait=%d caller=%s delay=%llu", REC->pid, REC->iowait, '
                     "hm_trace_sched_blocked_reason_of(REC->cnode_idx, REC->caller), "
                     "REC->delay >> 10", struct.pack("<Q4i", 0xabc, 1, 0, 2, 3072),
                     "pid=1 iowait=0 caller=0xabc cnode_idx=2 delay=3")], name="sched_blocked_reason")

    def test_what_cannot_be_evaluated_is_name_and_value(self):
        self.check([([INT, ("char s[4]", 4, 0)], text, struct.pack("<i4s", -5, b"ab"), "a=-5 s=ab")
                    for text in [
            '"%s", kernel_function(REC->a)', '"%d", REC->a / 0', '"%d", REC->s[4]', '"%d"', "",
            '"%d", REC->s[REC->a]', '"%d", REC->missing', '"%f", REC->a', '"%d", 1 << REC->a',
            '"%s", (char *)REC + 5000', '"%s", __print_hex(REC->s, 5)', '"%d", (REC->a', '"open',
            '"%d", ' + "(" * 50000 + "1" + ")" * 50000, '"%d", REC->a' + " + 1" * 50000,
            '"%d", ' + "1 ? 1 : " * 50000 + "1", '"' + "%d" * 300 + '"' + ", 1" * 300]])

    def test_short_event(self):
        record = render([INT, ("int b", 4, 1), ("__data_loc char[] s", 4, 0)],
                        '"%d %d", REC->a, REC->b', struct.pack("<i", 1))
        self.assertEqual(record["fields"], {"a": 1, "b": "?", "s": "?"})

    def test_width_is_bounded(self):
        record = render([INT], '"%*d", REC->a, 1', struct.pack("<i", 2 ** 31 - 1))
        self.assertEqual(len(record["content"]), 4096)

    def test_an_id_declared_twice(self):
        short = sysfile.format_block("probe", 9, [INT], '"short %d", REC->a')
        long = sysfile.format_block("probe", 9, [LONG], '"long %lu", REC->a')
        events = [sysfile.Event(size, 0, sysfile.payload(9, 1, b"\1".ljust(size, b"\0")))
                  for size in (4, 8)]
        self.assertEqual([r["content"] for r in parse(sysfile.capture(short + long * 2, events))],
                         ["short 1", "long 1"])

    def test_damaged_formats_and_random_events(self):
        rng = random.Random(3)
        fields = [INT, ("u8 b[16]", 16, 0), ("__data_loc char[] s", 4, 0)]
        text = ('"a=%*d [b=%pI6c] %s %.*s:%s %*pb", 3, REC->b[REC->a & 15] ?: -1, &REC->b[0], '
                '__get_str(s), REC->a, (char *)REC + 8, __print_flags(REC->a, "|", {1, "x"}), 9, '
                'REC->b')
        cases = []
        for _ in range(1500):
            at, other = rng.randrange(len(text)), rng.randrange(len(text))
            cases.append((fields, text[:at] + text[other:other + rng.randrange(6)] +
                          text[at + rng.randrange(3):],
                          bytes(rng.choices(b"\0\0\0\1\x08\xff", k=rng.randrange(16, 40)))))
        self.assertEqual({record["name"] for record in render_all(cases)}, {"probe"})


class Fields(unittest.TestCase):
    def test_bytes_and_text_give_the_same(self):
        fields = [("char pname[8]", 8, 0), ("u32 dev", 4, 0), ("u64 big", 8, 0), ("void * p", 8, 0),
                  ("int n", 4, 1)]
        text = ('"comm=%s dev %d:%d mask=%llx, at %p [mode=0%o] took=%dms pair=(%d,%d) n=%-4d n=%d",'
                " REC->pname, REC->dev >> 20, REC->dev & 0xfffff, REC->big, REC->p, 8, REC->n, 1, 2,"
                " REC->n, 3")
        record = render(fields, text, struct.pack("<8sIQQi", b"123", 8 << 20 | 1, 2 ** 64 - 1, 32, -4))
        wanted = {"comm": "123", "dev": "8:1", "mask": 2 ** 64 - 1, "p": "0x20", "mode": 8,
                  "took": -4, "pair": "(1,2)", "n": -4, "n_2": 3}
        self.assertEqual(record["fields"], wanted)
        folder = support.scratch() / "system" / "probe"
        folder.mkdir(parents=True)
        (folder / "format").write_text(sysfile.format_block("probe", 1, fields, text))
        for path in (folder / "format", folder.parent.parent):
            self.assertEqual(fields_of("probe", record["content"], "--formats", path), wanted)

    def test_without_a_format(self):
        for content, wanted in [
                ("a=1 b=two words c=0x10 d=-3", {"a": 1, "b": "two words", "c": 16, "d": -3}),
                ("url=x?y=1 e= f=S ==> g=2", {"url": "x?y=1", "e": "", "f": "S", "g": 2}),
                ("dev = (1,2), ino = 5,n=6, [k=v]", {"dev": "(1,2)", "ino": 5, "n": 6, "k": "v"}),
                ("a=99999999999999999999", {"a": "99999999999999999999"}), ("no pairs", {})]:
            self.assertEqual(fields_of("unheard_of", content), wanted)

    def test_long_texts(self):
        content = " ".join(f"k{at % 100000}={at}" for at in range(200000))
        self.assertEqual(fields_of("unheard_of", content),
                         {f"k{at}": at + 100000 for at in range(100000)})
        self.assertEqual(fields_of("sched_switch", "a:1 [1] S ==> " * 50000), {})

    def test_scheduler_styles(self):
        wanted = {"prev_comm": "kworker/0:1 x", "prev_pid": 5, "prev_prio": -2, "prev_state": "R+",
                  "next_comm": "42", "next_pid": 6, "next_prio": 120}
        kernel = ("prev_comm=kworker/0:1 x prev_pid=5 prev_prio=-2 prev_state=R+ ==> "
                  "next_comm=42 next_pid=6 next_prio=120")
        for content in (kernel, kernel.replace(" ==>", ""),
                        "kworker/0:1 x:5 [-2] R+ ==> 42:6 [120]"):
            self.assertEqual(fields_of("sched_switch", content), wanted)
        self.assertEqual(fields_of("sched_switch", kernel + " cg=top"), dict(wanted, cg="top"))
        for content in ("comm=a b=1 pid=5 prio=9 target_cpu=010", "a b=1:5 [9] CPU:010"):
            self.assertEqual(fields_of("sched_waking", content),
                             {"comm": "a b=1", "pid": 5, "prio": 9, "target_cpu": 10})
        self.assertEqual(fields_of("clock_set_rate", "a & b state=5 cpu_id=1"),
                         {"name": "a & b", "state": 5, "cpu_id": 1})

    def test_faulty_formats_are_named(self):
        trace = support.saved(line("probe", "a=1"))
        done = support.mtrace("hitrace", "parse", trace, "--formats", trace, status=1)
        self.assertIn(f"{trace}: no format block found", done.stderr)
        block = sysfile.format_block("probe", 1, [INT], '"%d", REC->a')
        formats = support.saved(block + block.replace("offset:8", "offset:x"))
        done = support.mtrace("hitrace", "parse", trace, "--formats", formats)
        self.assertRegex(done.stderr, "line 11 .*'probe' is left out: a field lacks")
