"""Prints what a build against this Python's PyTorch needs, as JSON with CMake's lists."""

import json
import sys
from pathlib import Path

import torch
from torch.utils import cpp_extension

if torch.__version__ < "2.10":  # PyTorch compares its version part by part
    sys.exit(f"It needs PyTorch 2.10 or later, and this is {torch.__version__}.")
folder = Path(torch.__file__).parent / "lib"
libraries = [str(folder / f"lib{name}.so") for name in ("c10", "torch_cpu", "torch_python")]
facts = {
    "version": str(torch.__version__),
    "includes": ";".join(cpp_extension.include_paths()),
    "libraries": ";".join(libraries),
}
print(json.dumps(facts))
