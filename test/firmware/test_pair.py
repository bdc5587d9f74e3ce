"""The firmware API on this machine: misuse, sinks, commands, and the format of a save."""
import base64
import unittest
import zlib

from scripted import EXPECTED, FIRMWARE, ONCE, WORKLOAD, edited, lines_of, record, workload
from support import by_name, json_lines, mtrace, need, report, run, saved, scratch

SINKS = r"""
static int writes_left = -1, begun, ended;
static RamTraceResult_t last_result;
static const char *last_target;
RAM_TRACE_QUIET static RamTraceResult_t begin(void *context, const char *target)
{
    begun++;
    last_target = target;
    CHECK(ram_trace_start(1) == RAM_TRACE_ERROR_BUSY && ram_trace_reset() == RAM_TRACE_ERROR_BUSY);
    return RAM_TRACE_OK;
}
RAM_TRACE_QUIET static RamTraceResult_t flaky(void *context, const uint8_t *data, size_t length)
{
    return writes_left-- == 0 ? RAM_TRACE_ERROR_IO : print(context, data, length);
}
RAM_TRACE_QUIET static RamTraceResult_t end(void *context, RamTraceResult_t result)
{
    ended++;
    last_result = result;
    return RAM_TRACE_OK;
}
static const RamTraceSink_t sink = {"file", begin, flaky, end, NULL};
"""


def calls(recording):
    return {row["name"]: (row["calls"], row["total_ns"], row["self_ns"])
            for row in report(*recording.args, "--strict", "--dump=1")["spans"]}


def blocks_of(recording):
    raw = [base64.b64decode(line.split(":")[2], validate=False) for line in lines_of(recording)]
    return [block[:block[0]] for block in raw]


def as_line(body):
    """A block, given without its length and CRC."""
    block = bytes([len(body) + 5]) + body
    block += zlib.crc32(block).to_bytes(4, "little")
    return "RTRACE:0:" + base64.b64encode(block + bytes(-len(block) % 3)).decode() + "\n"


class Misuse(unittest.TestCase):
    def test_errors_leave_the_ring_whole(self):
        recording = record(WORKLOAD + SINKS + """
            #define REFUSED(field, value) do { RamTraceConfig_t bad = config; bad.field = value; \\
                CHECK(ram_trace_init(&bad) == RAM_TRACE_ERROR_ARGUMENT); } while (0)
            void scenario(void) {
                loop();
                CHECK(ram_trace_service_register_sink(&sink) == RAM_TRACE_OK);
                CHECK(ram_trace_export(print, NULL) == RAM_TRACE_ERROR_BUSY);
                CHECK(ram_trace_service_save("file") == RAM_TRACE_ERROR_BUSY && !begun);
                CHECK(ram_trace_init(&config) == RAM_TRACE_ERROR_BUSY);
                ram_trace_stop();
                CHECK(ram_trace_init(NULL) == RAM_TRACE_ERROR_ARGUMENT);
                REFUSED(buffer, NULL);
                REFUSED(buffer, (char *)ring + 2);
                REFUSED(buffer_size, 8);
                REFUSED(timestamp_frequency, 0);
                REFUSED(timestamp_bits, 33);
                REFUSED(mode, 7);
                REFUSED(platform.timestamp, NULL);
                REFUSED(platform.lock, read_clock);
                CHECK(ram_trace_export(NULL, NULL) == RAM_TRACE_ERROR_ARGUMENT);
                CHECK(ram_trace_service_save("ble") == RAM_TRACE_ERROR_NOT_FOUND);
                CHECK(ram_trace_service_register_sink(NULL) == RAM_TRACE_ERROR_ARGUMENT);
                writes_left = 5;
                CHECK(ram_trace_service_save("file") == RAM_TRACE_ERROR_IO);
                CHECK(ended == 1 && last_result == RAM_TRACE_ERROR_IO);
                CHECK(ram_trace_service_save("file") == RAM_TRACE_OK);
                CHECK(begun == 2 && ended == 2 && last_result == RAM_TRACE_OK && !last_target);
            }""")
        self.assertEqual(calls(recording), EXPECTED)

    def test_six_sinks(self):
        recording = record("""void scenario(void) {
            static RamTraceSink_t sinks[7];
            for (int i = 0; i < 7; i++) {
                sinks[i] = (RamTraceSink_t){.name = "abcdefg" + i, .write = print};
                printf("%d ", ram_trace_service_register_sink(&sinks[i]));
            } }""")
        self.assertEqual(recording.log.read_text(), "0 0 0 0 0 0 -4 ")


class Commands(unittest.TestCase):
    def test_a_session(self):
        recording = record("#include <string.h>\n" + WORKLOAD + SINKS + """
            #define TYPE(...) do { char *words[] = {"trace", __VA_ARGS__}; \\
                ram_trace_command_execute(sizeof words / sizeof *words, words, print, NULL); } while (0)
            void scenario(void) {
                ram_trace_service_register_sink(&sink);
                leaf(); TYPE("status"); TYPE("reset"); TYPE("status");
                TYPE("start"); loop(); TYPE("save", "file"); TYPE("stop"); TYPE("sinks");
                TYPE("save", "ble"); TYPE("dance"); TYPE("save", "file", "a.rtrace");
                CHECK(strcmp(last_target, "a.rtrace") == 0);
            }""")
        replies = [line[7:-1] for line in lines_of(recording) if line.startswith("trace: ")]
        for reply, expected in zip(replies, (
                "running mode=wrap used=2 capacity=4096", "ok", "stopped mode=wrap used=0", "ok",
                "error: busy", "ok", "sinks: file", "error: no such sink", "error: use", "ok"),
                strict=True):
            self.assertTrue(reply.startswith(expected), reply)
        self.assertEqual(calls(recording), EXPECTED)


class Format(unittest.TestCase):
    def test_lines_are_numbered_short_and_checksummed(self):
        lines, blocks = lines_of(workload()), blocks_of(workload())
        self.assertEqual([int(line.split(":")[1]) for line in lines], list(range(len(lines))))
        self.assertLessEqual(max(map(len, lines)), 127)
        for block in blocks:
            self.assertEqual(zlib.crc32(block[:-4]).to_bytes(4, "little"), block[-4:])

    def test_the_stream_crc_catches_a_block_that_passes_its_own(self):
        lines, block = lines_of(workload()), blocks_of(workload())[1]
        lines[1] = as_line(block[1:-4] + b"\0")
        self.assertIn("CRC of the whole save",
                      mtrace("report", *edited(workload(), lines).args, "--strict", status=3).stderr)

    def test_a_newer_kind_of_event_is_skipped_and_counted(self):
        recording = record(WORKLOAD + """void scenario(void) {
            leaf(); ram_trace_mark("new"); leaf();
            ring[2].word = 0xFD123456;
            SAVE(); }""")
        document = report(*recording.args, "--strict")
        self.assertEqual((document["events"], document["health"]["unknown_events"]), (4, 1))

    def test_a_newer_version_is_refused_by_name(self):
        lines = [as_line(bytes([block[1] + 0x20]) + block[2:-4]) for block in blocks_of(workload())]
        self.assertIn("format version 3",
                      mtrace("report", edited(workload(), lines).log, status=1).stderr)

    def test_long_events_torn_by_the_wrap(self):
        source = """void scenario(void) {
            for (int64_t i = 0; i < 20; i++) { WORK(1); ram_trace_counter("big", -(i << 40) - 1); }
            SAVE(); }"""
        for slots in (9, 10, 11):
            with self.subTest(slots=slots):
                recording = record(source, SLOTS=slots)
                self.assertEqual([event["args"]["value"] for event in json_lines("decode", *recording.args)],
                                 [-(i << 40) - 1 for i in (17, 18, 19)])
                self.assertEqual(report(*recording.args)["health"]["overwritten_events"], 17)


class Building(unittest.TestCase):
    def test_from_cpp(self):
        recording = record(WORKLOAD + ONCE, compiler="c++", suffix=".cpp")
        self.assertEqual(by_name(report(*recording.args)["spans"])["step(int)"]["calls"], 40)

    def test_the_cmake_target(self):
        need("cmake")
        source = saved('#include "ram_trace.h"\n'
                       "int main(void) { return ram_trace_stop() != RAM_TRACE_ERROR_STATE; }\n", "a.c")
        (source.parent / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.13)\nproject(a C)\n"
            f'add_subdirectory("{FIRMWARE}" ram_trace)\nadd_executable(a a.c)\n'
            "target_link_libraries(a PRIVATE ram_trace)\n")
        folder = scratch()
        run("cmake", "-S", source.parent, "-B", folder)
        run("cmake", "--build", folder)
        run(folder / "a")
