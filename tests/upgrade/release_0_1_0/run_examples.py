"""Runs each `example.py` under the working directory, and prints their outputs as JSON.

As in an interactive session, the output includes the value of each expression statement. Both the release and the
current code run this script.
"""

import ast
import io
import json
from contextlib import chdir, redirect_stdout
from pathlib import Path

outputs = {}
for path in sorted(Path.cwd().glob("*/example.py")):
    statements = ast.parse(path.read_text()).body
    code = compile(ast.Interactive(statements), str(path), "single")
    with chdir(path.parent), redirect_stdout(io.StringIO()) as output:
        exec(code, {"__name__": "__main__"})
    outputs[path.parent.name] = output.getvalue()
print(json.dumps(outputs))
