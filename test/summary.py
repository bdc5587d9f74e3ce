"""Writes the summary of a derived capture, in the order of lib/capture/summary.c."""
THREAD_STATES = 5


def varint(value):
    value %= 2 ** 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def summary(**changes):
    """On the track `main`, `f` runs from 0 to 100 ns and calls `g` from 20 to 60. `changes` replace named figures."""
    def plain(**fields):
        return b"".join(varint(changes.get(name, value)) for name, value in fields.items())

    def signed(**fields):
        values = (changes.get(name, value) for name, value in fields.items())
        return b"".join(varint(value << 1 ^ value >> 63) for value in values)

    def each(*items):
        return varint(len(items)) + b"".join(items)

    def texts(*words):
        return each(*(varint(len(word)) + word for word in words))

    stats = plain(min_ns=40, spread_ns=0, sum=40, sum_high=0, squares=1600, squares_high=0) + each(
        plain(bucket_ns=40, bucket_calls=1))

    def row(name, path):
        return (plain(row_name=name, row_parent=0, cpu_unknown=0, row_calls=1, row_estimated=0)
                + signed(row_total_ns=40, row_self_ns=40, row_cpu_ns=40, row_self_cpu_ns=40) + stats
                + signed(slowest_ns=40, slowest_begin_ns=0) + plain(slowest_quality=0, slowest_path=path))

    def path(parent, name, self_ns):
        return (plain(parent=parent, path_track=1, path_name=name, path_quality=0, nested=0, path_calls=1,
                      path_estimated=0) + signed(path_self_ns=self_ns, path_self_cpu_ns=self_ns))

    def span(path, numbers, begin_ns, dur_ns):
        return (plain(span_path=path, subname=0, category=0, span_quality=0) + signed(begin_number=1)
                + plain(numbers=numbers) + signed(span_begin_ns=begin_ns) + plain(span_ns=dur_ns)
                + signed(span_total_ns=0, span_self_ns=0, span_cpu_ns=0, span_self_cpu_ns=0, cpu_clock_ns=100))

    track = (plain(kind=0, track_name=2, process_name=0) + signed(tid=1, pid=1) + plain(home=0, track_cpu_ns=100)
             + plain(state_ns=0) * THREAD_STATES)
    figures = (plain(used=1, last_losses=0, runs=1) + stats * 2 + plain(stack_losses=0)
               + each(plain(frame_name=3, frame_subname=0, frame_quality=0) + signed(frame_begin_ns=0)))
    return b"".join([
        b"mtrace-summary/1\n", texts(b"ring", b"main", b"f", b"g"), plain(format=1),
        each(plain(health=0, notes_on=0)), plain(elf=0, by_addresses=0), texts(),
        plain(events=4, has_cpu_time=1, has_states=0, has_time=1), signed(begin_ns=0),
        plain(duration_ns=100, missing_ns=0), each(*[plain(file=0, line=0)] * changes.get("sources", 0)),
        each(bytes(7 + THREAD_STATES), track), each(bytes(9), path(0, 0, 0), path(1, 3, 60), path(2, 4, 40)),
        plain(ring_bytes=32, dumps=1, post_mortem=0, cut_stacks=0, last_running=0, overhead=0), texts(b"f", b"g"),
        each(plain(bench_key=1, bench_value=0)), plain(unresolved=0) * 4,
        each(row(3, 2), row(4, 3)), each(), each(row(3, 2)), plain(losses=0, shortest_gap_ns=0),
        each(plain(gap_track=1, after=3, before=3) + signed(gap_ts_ns=0) + plain(gap_ns=1)),
        each(*[figures] * changes.get("track_figures", 2)),
        plain(kept_events=4), each(each(span(2, 2, 0, 100), span(3, 0, 20, 40)))])
