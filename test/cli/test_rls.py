"""The RLS profile and backtrack. The offsets of these formats are made up; the real ones are not public."""
import struct
import unittest

import hiperf
import sysfile
from kernel import line
from support import json_lines, mtrace, saved

OPERATION, REVOCATION = "vfs_snapshot_dump_monitor", "checkpoint_revoked"


def formats(flag="%x"):
    return (sysfile.format_block(OPERATION, 33220, [("char name[16]", 16, 1), ("int revoke_id", 4, 1),
                                                    ("unsigned int op_flag", 4, 0)],
                                 f'"name=%s revoke_id=%d op_flag={flag}", REC->name, REC->revoke_id, REC->op_flag')
            + sysfile.format_block(REVOCATION, 32945, [("int checkpoint_monitor_id", 4, 1), ("int type", 4, 1),
                                                       ("char revoke_reason[64]", 64, 1)],
                                   '"checkpoint_monitor_id=%d type=%d revoke_reason=%s", '
                                   'REC->checkpoint_monitor_id, REC->type, REC->revoke_reason'))


def operation(ts_us, name, revoke_id, flag, pid=11):
    return (ts_us, pid, OPERATION, f"name={name} revoke_id={revoke_id} op_flag={flag:x}",
            sysfile.payload(33220, pid, struct.pack("<16siI", name.encode(), revoke_id, flag)))


def revocation(ts_us, reason, kind=0, pid=12):
    return (ts_us, pid, REVOCATION, f"checkpoint_monitor_id=3 type={kind} revoke_reason={reason}",
            sysfile.payload(32945, pid, struct.pack("<ii64s", 3, kind, reason.encode())))


def as_text(events):
    return "".join(line(ts_us, content, pid=pid, name=name) for ts_us, pid, name, content, _ in events)


def as_sys(events, flag="%x"):
    return sysfile.capture(formats(flag), [sysfile.Event(ts_us * 1000, 0, raw) for ts_us, _, _, _, raw in events],
                           [(11, 10, "t11"), (12, 10, "t12")])


def fields(event, *options):
    return json_lines("hitrace", "parse", *options, stdin=as_text([event]))[0]["fields"]


REASON = "devid:9, fs:ab, index:1, reason:20"


class Profile(unittest.TestCase):
    def test_a_file_system_revocation_is_expanded(self):
        self.assertEqual(fields(revocation(1, REASON)),
                         {"checkpoint_monitor_id": 3, "type": 0, "revoke_reason": REASON, "devid": 9, "fs": "ab",
                          "index": 1, "reason": 0x20, "reason_readable": "ACCESS"})
        self.assertEqual(fields(revocation(1, "reason:40"))["reason_readable"], "FACCESS")
        self.assertNotIn("reason_readable", fields(revocation(1, "devid:9")))
        self.assertEqual(list(fields(revocation(1, REASON, kind=1))),
                         ["checkpoint_monitor_id", "type", "revoke_reason"])

    def test_flags(self):
        self.assertEqual(fields(operation(1, "42", 7, 0x21)),
                         {"name": "42", "revoke_id": 7, "op_flag": 33, "op_flag_readable": "WRITE|ACCESS"})
        self.assertEqual(fields(operation(1, "a", 7, 0x2082))["op_flag_readable"], "MMAP|BIT7|SPLICE_WRITE")
        self.assertEqual(fields(operation(1, "a", 7, 0x21), "--no-readable"),
                         {"name": "a", "revoke_id": 7, "op_flag": 33})

    def test_a_bit_above_13_warns_once(self):
        done = mtrace("hitrace-parse", "--format=json", stdin=as_text([operation(i, "a", 7, 0x4001) for i in (1, 2)]))
        self.assertEqual(done.stderr.count("unknown bit 14"), 1)
        self.assertNotIn("op_flag_readable", done.stdout)

    def test_names_for_bits(self):
        for names in ("7 READ\n14 SYNC\n", "# ours\r\nREAD=7\r\nSYNC,0x4000\r\n",
                      "| bit | name |\n| --- | --- |\n| 7 | READ |\n| 14 | SYNC |\n",
                      "#define READ (1U << 7) /* 2 callers */\n#define SYNC 0x4000UL\n",
                      "Flags\nBit 7: READ, since 5.10\nSYNC = BIT(14),\n", "7;READ;0x80\n14;SYNC;0x4000\n"):
            self.assertEqual(fields(operation(1, "a", 7, 0x4081), "--op-flags", saved(names))["op_flag_readable"],
                             "WRITE|READ|SYNC")
        self.assertIn(":2: ", mtrace("hitrace-parse", "--op-flags", saved("7 A\n99 B\n"), status=1,
                                     stdin=line(1, "E")).stderr)

    def test_lists_of_bits_that_could_be_misread(self):
        def said(names, status=1):
            return mtrace("hitrace-parse", "--op-flags", saved(names), stdin=line(1, "E"), status=status).stderr

        for text in ("Flags of kernel 5", "Linux 5.10", "-1 NONE", "| 1 | READ | 0x80 |", "RW (3 << 7)", "7-9 SPARE",
                     "n/a,READ"):
            self.assertIn(f":2: cannot read '{text}'", said(f"14 SYNC\n{text}\n"))
        self.assertIn("names no bit", said("READ\nSYNC\n"))
        self.assertIn("renames bit 1 from MMAP to Table", said("Table 1\n7 READ\n", status=0))

    def test_a_value_from_binary_is_not_read_again_as_hexadecimal(self):
        capture = saved(as_sys([operation(1, "a", 7, 0x20)], flag="%d"))
        text = saved(mtrace("hitrace-parse", capture).stdout)
        self.assertIn("op_flag=32", text.read_text())
        for arguments in ([capture], [text, "--formats", capture]):
            self.assertEqual(json_lines("hitrace", "parse", *arguments)[0]["fields"]["op_flag_readable"], "ACCESS")

    def test_choosing_a_profile(self):
        event = operation(1, "a", 7, 0x21)
        for name in ("default", "rls", "nonesuch"):
            self.assertEqual(fields(event, "--profile", name), fields(event))
        self.assertIn("no profile 'nonesuch'", mtrace("hitrace-parse", "--profile=nonesuch", stdin=line(1, "E")).stderr)
        own = saved(f"profile 1\nbits 8\nbit 3 EIGHT\nevent {OPERATION}\n  flags revoke_id when name=a\n")
        self.assertEqual(fields(operation(1, "a", 9, 0x21), "--profile", own),
                         {"name": "a", "revoke_id": 9, "op_flag": 21, "revoke_id_readable": "BIT0|EIGHT"})
        self.assertIn(":1: cannot read 'profile 2'",
                      mtrace("hitrace-parse", "--profile", saved("profile 2\n"), stdin=line(1, "E"), status=1).stderr)


SCENARIO = [operation(100, "a.db", 7, 0x21), operation(150, "b.db", 8, 1), operation(200, "a.db-wal", 7, 2),
            revocation(300, REASON + ", revoke_id:7"), revocation(350, "revoke_id:8", kind=2),
            revocation(400, REASON + ", revoke_id:9"), operation(450, "c.db", 9, 1), operation(500, "a.db", 7, 1),
            revocation(600, "revoke_id:7"), revocation(700, REASON)]
PAIRS = [(300, [(100, "a.db", 0x21), (200, "a.db-wal", 2)]), (400, []), (600, [(500, "a.db", 1)]), (700, [])]


def pairs(*arguments, **options):
    return [(pair["revoked"]["ts_ns"] // 1000,
             [(record["ts_ns"] // 1000, record["fields"]["name"], record["fields"]["op_flag"])
              for record in pair["operations"]])
            for pair in json_lines("backtrack", *arguments, **options)]


class Backtrack(unittest.TestCase):
    def test_text_and_sys(self):
        self.assertEqual(pairs(stdin=as_text(SCENARIO)), PAIRS)
        self.assertEqual(pairs(stdin=as_text(SCENARIO[::-1])), PAIRS)
        self.assertEqual(pairs(saved(as_sys(SCENARIO))), PAIRS)

    def test_a_hiperf_dump_with_a_sidecar(self):
        def dump(with_payload):
            return saved(hiperf.dump(*(hiperf.sample(ts_us * 1000, raw if with_payload else raw[:4], tid=pid,
                                                     symbols=["write", "save"])
                                       for ts_us, pid, _, _, raw in SCENARIO)))

        text, capture = saved(as_text(SCENARIO)), saved(as_sys(SCENARIO))
        index = saved(mtrace("hitrace-index", text).stdout)
        for sidecar in (text, capture, index):
            self.assertEqual(pairs(dump(False), "--sidecar", sidecar), PAIRS)
        self.assertEqual(pairs(dump(True), "--formats", saved(formats())), PAIRS)
        self.assertRegex(mtrace("backtrack", dump(False), "--sidecar", text).stdout,
                         r"a\.db by .*\n +at write\n +at save")

    def test_a_hexadecimal_key_through_an_index(self):
        own = saved(sysfile.format_block(
            OPERATION, 33220, [("char name[4]", 4, 1), ("int index", 4, 0)],
            '"name=%s devid=9 fs=ab index=%x op_flag=1", REC->name, REC->index'))
        text = saved(line(1, "name=a devid=9 fs=ab index=10 op_flag=1", name=OPERATION)
                     + line(2, "name=b devid=9 fs=ab index=a op_flag=1", name=OPERATION)
                     + as_text([revocation(3, "devid:9, fs:ab, index:10", pid=11)]))
        dump = hiperf.dump(*(hiperf.sample(1000 * ts_us, struct.pack("<I", number))
                             for ts_us, number in ((1, 33220), (2, 33220), (3, 32945))))
        for sidecar in (text, saved(mtrace("hitrace-index", text, "--formats", own).stdout)):
            self.assertEqual(pairs("--strategy=legacy", "--formats", own, "--sidecar", sidecar, stdin=dump),
                             [(3, [(1, "a", 1)])])

    def test_what_people_read(self):
        done = mtrace("backtrack", stdin=as_text(SCENARIO))
        self.assertIn("200.000 us before: WRITE|ACCESS on a.db by t11 (thread 11, process 10)", done.stdout)
        self.assertIn("4 revocations, 2 with no operation; 5 operations, 2 never revoked", done.stdout)
        self.assertIn("1 revocation without revoke_id", done.stderr)
        self.assertIn("300000,7,ACCESS,100000,t11,11,10,MMAP,a.db-wal,\n",
                      mtrace("backtrack", "--format=csv", stdin=as_text(SCENARIO)).stdout)

    def test_other_keys(self):
        first = as_text([operation(1, "a", 3, 1)])
        expected = [(2, [(1, "a", 1)])]
        self.assertEqual(pairs(stdin=first + line(2, "revoke_id=3 type=0 revoke_reason=fs:ab", name=REVOCATION)),
                         expected)
        self.assertEqual(pairs("--key=checkpoint_monitor_id", stdin=first + as_text([revocation(2, REASON)])), expected)
        by_file = (line(0, "name=b devid=9 fs=ab index=2 op_flag=1", name=OPERATION)
                   + line(1, "name=a devid=9 fs=ab index=1 op_flag=1", name=OPERATION))
        self.assertEqual(pairs("--strategy=legacy", stdin=by_file + as_text([revocation(2, REASON)])), expected)
