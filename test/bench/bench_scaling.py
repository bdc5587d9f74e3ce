"""Ten times as many FFRT tasks, or file operations, should take about ten times as long."""
from kernel import line
from measure import Figure, cached, timings
from support import SHIPPED


def task_lines(i):
    worker = {"pid": 20 + i % 8, "task": f"OS_FFRT_2_{i % 8}"}
    return (line(10 * i, f"F|10|H:P {i}") + line(10 * i + 2, f"B|10|H:FFRTjob{i % 50}|{i} ", **worker)
            + line(10 * i + 3, "irq=1", name="irq_handler_entry", **worker)
            + line(10 * i + 5, f"F|10|H:F {i}", **worker) + line(10 * i + 6, "E|10|", **worker))


def operation_lines(i):
    text = line(10 * i, f"name=f{i} revoke_id={i // 4} op_flag=21", name="vfs_snapshot_dump_monitor")
    if i % 8 == 7:
        text += line(10 * i + 1, f"type=0 revoke_reason=reason:20, revoke_id:{i // 4}", name="checkpoint_revoked")
    return text


def figures():
    for command, lines in (("ffrt-agg", task_lines), ("backtrack", operation_lines)):
        small, large = (cached(f"{command}-{count}.ftrace",
                               lambda path: path.write_text("".join(map(lines, range(count)))))
                        for count in (100000, 1000000))
        few, many = timings(*((SHIPPED, command, "--format=json", path) for path in (small, large)), runs=2)
        yield Figure(f"{command}, a million: time", many.seconds, "s")
        yield Figure(f"{command}, a million: peak RSS", many.peak_bytes / 2 ** 20, "MiB")
        yield Figure(f"{command}: a million against 100,000", many.seconds / few.seconds, "times", at_most=14)
