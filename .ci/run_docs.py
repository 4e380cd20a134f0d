"""Runs the Python blocks of each Markdown page as one script, in a scratch directory.

A block that needs a cluster is fenced as `py`, and is only compiled.
"""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

for page in map(Path, sys.argv[1:]):
    blocks = re.findall(r"^```(python|py)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    for _, code in blocks:
        compile(code, page.name, "exec")
    if script := "\n".join(code for fence, code in blocks if fence == "python"):
        print(page.name, flush=True)
        with TemporaryDirectory() as scratch:
            Path(scratch, "page.py").write_text(script)
            subprocess.run([sys.executable, "page.py"], cwd=scratch, check=True)
