"""Writes trace.dat files of version 6, from trace-cmd.dat.v6(5). trace-cmd converts them to version 7."""
import struct

import sysfile

SWITCH, WAKEUP, PRINT, BPRINT, ENTRY, EXIT = range(1, 7)
DATE, STATS, BUFFER, CLOCK, OFFSET, TIME_SHIFT, TSC = 1, 2, 3, 4, 7, 12, 14
FUNCTIONS = {name: 0xC0001000 + 0x100 * at for at, name in enumerate(("vfs_read", "copy", "lock", "end"))}
PRINTK = 0xC0100000


def _formats(word):
    def block(name, number, fields, print_fmt):
        """trace-cmd needs the kernel's empty line after the common fields."""
        end = "common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
        return sysfile.format_block(name, number, fields, print_fmt).replace(end, end + "\n").encode()

    def long(name):
        return f"unsigned long {name}", word, 0
    thread = [("char {}comm[16]", 16, 1), ("int {}pid", 4, 1), ("int {}prio", 4, 1)]
    prev, woken, following = ([(text.format(key), *rest) for text, *rest in thread] for key in ("prev_", "", "next_"))
    return [block("print", PRINT, [long("ip"), ("char buf[]", 0, 1)], '"%ps: %s", (void *)REC->ip, REC->buf'),
            block("bprint", BPRINT, [long("ip"), ("const char * fmt", word, 0), ("u32 buf[]", 0, 0)],
                  '"%ps: %s", (void *)REC->ip, REC->fmt'),
            block("funcgraph_entry", ENTRY, [long("func"), ("int depth", 4, 1)],
                  '"--> %lx (%d)", REC->func, REC->depth'),
            block("funcgraph_exit", EXIT, [long("func"), ("int depth", 4, 1), ("unsigned long long calltime", 8, 0),
                                           ("unsigned long long rettime", 8, 0)],
                  '"<-- %lx (%d) (start: %llx  end: %llx)", REC->func, REC->depth, REC->calltime, REC->rettime')], [
        block("sched_switch", SWITCH, [*prev, ("long prev_state", word, 1), *following],
              '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s ==> next_comm=%s next_pid=%d next_prio=%d", '
              'REC->prev_comm, REC->prev_pid, REC->prev_prio, REC->prev_state ? __print_flags(REC->prev_state, "|", '
              '{ 1, "S" }, { 2, "D" }) : "R", REC->next_comm, REC->next_pid, REC->next_prio'),
        block("sched_wakeup", WAKEUP, [*woken, ("int target_cpu", 4, 1)],
              '"comm=%s pid=%d prio=%d target_cpu=%03d", REC->comm, REC->pid, REC->prio, REC->target_cpu')]


def _word(value, word):
    return value.to_bytes(word, "little")


def _thread(tid):
    return struct.pack("<16sii", f"task{tid}".encode(), tid, 120)


def switch(tid, following, word=8):
    return sysfile.payload(SWITCH, tid, _thread(tid) + _word(1, word) + _thread(following))


def wakeup(tid, woken):
    return sysfile.payload(WAKEUP, tid, _thread(woken) + struct.pack("<i", 1))


def mark(tid, text, word=8):
    return sysfile.payload(PRINT, tid, _word(FUNCTIONS["end"], word) + text.encode() + b"\n\0")


def printk(tid, number, text, word=8):
    return sysfile.payload(BPRINT, tid, _word(FUNCTIONS["copy"], word) + _word(PRINTK, word)
                           + struct.pack("<i", number) + text.encode() + b"\0")


def entry(tid, name, depth):
    return sysfile.payload(ENTRY, tid, struct.pack("<Qi", FUNCTIONS[name], depth))


def leave(tid, name, depth, call_ns, return_ns):
    return sysfile.payload(EXIT, tid, struct.pack("<QiQQ", FUNCTIONS[name], depth, call_ns, return_ns))


def stats(cpu, overrun=0, dropped=0):
    return STATS, f"CPU: {cpu}\noverrun: {overrun}\ncommit overrun: 0\ndropped events: {dropped}\n\0".encode()


def _sized(data, size=8):
    return len(data).to_bytes(size, "little") + data


def _files(blocks):
    return struct.pack("<I", len(blocks)) + b"".join(map(_sized, blocks))


def cpu_pages(events, cpus=2, word=8, page=4096):
    return [b"".join(sysfile.pages([event for event in events if event.cpu == cpu], word, page))
            for cpu in range(cpus)]


def assembled(instances, word=8, page=4096, options=(), clock="local", tids=range(1, 10)):
    """`instances` maps each buffer's name to the pages of its CPUs. The first is the top one."""
    ftrace, sched = _formats(word)
    layout = (f"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
              f"\tfield: local_t commit;\toffset:8;\tsize:{word};\tsigned:1;\n"
              f"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
              f"\tfield: char data;\toffset:{8 + word};\tsize:{page - 8 - word};\tsigned:1;\n")
    symbols = "".join(f"{address:x} T {name}\n" for name, address in FUNCTIONS.items())
    out = bytearray(b"\x17\x08\x44tracing6\0" + struct.pack("<BBI", 0, word, page)
                    + b"header_page\0" + _sized(layout.encode()) + b"header_event\0" + _sized(b"#\n")
                    + _files(ftrace) + struct.pack("<I", 1) + b"sched\0" + _files(sched)
                    + _sized(symbols.encode(), 4) + _sized(f'{PRINTK:#x} : "n=%d s=%s\\n"\n'.encode(), 4)
                    + _sized("".join(f"{tid} task{tid}\n" for tid in tids).encode())
                    + struct.pack("<I", len(instances[""])) + b"options  \0")
    # trace-cmd 3.1 reads the clock's name from the option even if that is empty.
    for kind, data in (*options, (CLOCK, f"[{clock}]\n\0".encode())):
        out += struct.pack("<H", kind) + _sized(data, 4)
    pointers = {}
    for name in list(instances)[1:]:
        pointers[name] = len(out) + 6
        out += struct.pack("<H", BUFFER) + _sized(bytes(8) + name.encode() + b"\0", 4)
    out += bytes(2)
    for name, cpus in instances.items():
        if name:
            struct.pack_into("<Q", out, pointers[name], len(out))
        table = len(out) + 10
        out += b"flyrecord\0" + bytes(16 * len(cpus)) + _sized(f"[{clock}] global\n".encode())
        for cpu, data in enumerate(cpus):
            out += bytes(-len(out) % page)
            struct.pack_into("<QQ", out, table + 16 * cpu, len(out), len(data))
            out += data
    return bytes(out)


def trace(events, word=8, page=4096, **more):
    return assembled({"": cpu_pages(events, 2, word, page)}, word, page, **more)
