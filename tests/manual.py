"""Runs the manual's examples. `python tests/manual.py README.md docs/*.md` rewrites the output shown under each."""

import ast
import contextlib
import re
import sys
import tempfile
from pathlib import Path

import pandas as pd

EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n.*?```\n)?", re.DOTALL)
DISPLAY = ["display.width", 120, "display.max_columns", 20, "display.max_colwidth", 60]


def with_fresh_output(page):
    names = {}

    def run(example):
        *statements, last = ast.parse(example[1]).body
        exec(compile(ast.Module(statements, []), "manual", "exec"), names)
        value = (eval if isinstance(last, ast.Expr) else exec)(ast.unparse(last), names)
        code = f"```python\n{example[1]}```\n"
        if value is None:
            return code
        with pd.option_context(*DISPLAY):
            lines = [line.rstrip() for line in str(value).splitlines()]
        return code + "\n```text\n" + "\n".join(lines) + "\n```\n"

    return EXAMPLE.sub(run, page)


if __name__ == "__main__":
    for path in [Path(name).resolve() for name in sys.argv[1:]]:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            path.write_text(with_fresh_output(path.read_text("utf-8")), "utf-8")
