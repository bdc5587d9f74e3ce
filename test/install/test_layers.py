"""scripts/check-layers, on a small tree that breaks each rule once."""
import shutil
import unittest

from support import ROOT, need, run, scratch

TREE = {
    "base/up.h": '#include "io/fine.h"',
    "io/fine.h": "#include <stdio.h>",
    "io/top.h": '#include "../../cmd/cli.h"',
    "../cmd/cli.h": "",
    "event/a.h": '#include "symbol/b.h"',
    "symbol/b.h": '#include "event/a.h"',
    "ring/log.h": '#include "export/svg.h"',
    "export/svg.h": '#include "hitrace/record.h"',
    "hitrace/record.h": '#include "hitrace/page.h"',
    "hitrace/page.h": "",
    "novel/new.h": "",
    "base/bad.c": """#include <stdio.h>
        #include <stdlib.h>
        const char *const names[] = {"a table of pointers is no fault"};
        void f(char *out) { static int calls; sprintf(out, "%d", ++calls); puts(out); exit(1); }""",
}
FAULTS = ("base/up.h:1: includes io/fine.h, which is in a higher", "io/top.h:1: includes ../cmd/cli.h",
          "folders include each other", "ring/log.h:1: includes export/svg.h; a reader",
          "hitrace/page.h is one", "novel/new.h: its folder has no layer",
          "uses puts", "uses exit", "is a mutable global")


class Layers(unittest.TestCase):
    def test_each_fault_is_named_and_nothing_else(self):
        need("cc", "nm")
        root = scratch()
        shutil.copytree(ROOT / "scripts", root / "scripts")
        for name, text in TREE.items():
            (root / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "lib" / name).write_text(text + "\n")
        run("cc", "-fPIC", "-c", "base/bad.c", "-o", "base/bad.o", cwd=root / "lib")
        said = run(root / "scripts/check-layers", root / "lib/base/bad.o", status=1).stderr
        for fault in FAULTS:
            self.assertIn(fault, said)
        self.assertEqual(len(said.splitlines()), len(FAULTS), said)
