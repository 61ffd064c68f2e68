#!python
"""The wheel's `efv` command: becomes the program, without the cost of importing the package."""

import os
import sys

for folder in sys.path:
    program = os.path.join(folder, "efv.scripts", "efv")
    if os.path.isabs(program) and os.path.exists(program):
        os.execv(program, sys.argv)
sys.exit("efv: the program is missing from this Python's packages; install the wheel again")
