"""Runs the scripts that drive headless Chromium."""
import json
import shutil

from support import ROOT, need, need_node_module, run

MARKUP = "</script><img src=x onerror=alert(1)>"


def visits(script, viewer, requests, **options):
    """By key, what each request showed and its problems. The script's path is from test/."""
    need("chromium")
    need_node_module("playwright-core", "speedscope")
    return json.loads(run("node", ROOT / "test" / script, viewer, shutil.which("chromium"),
                          stdin=json.dumps(requests, default=str), **options).stdout)


def drive(viewer, requests, script="browser/drive.js", **options):
    """By key, what each request showed. None may have a problem."""
    results = visits(script, viewer, requests, **options)
    problems = [problem for result in results.values() for problem in result["problems"]]
    assert not problems, problems
    return {key: result["shown"] for key, result in results.items()}
