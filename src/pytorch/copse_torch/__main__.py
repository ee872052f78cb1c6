"""The `copse` command that comes with the package: python -m copse_torch report run.json"""

import os
import sys

COMMAND = os.path.join(os.path.dirname(__file__), "bin", "copse")
os.execv(COMMAND, [COMMAND, *sys.argv[1:]])
