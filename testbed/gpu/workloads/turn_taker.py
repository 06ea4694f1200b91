"""Takes turns in any of the PyTorch regimes, in one process. It builds only those that are named.

usage: turn_taker.py REGIME...
"""

import importlib
import sys

import torch
from decoder import Step, regimes, take_turns

MODULES = {
    "generate": "generation",
    "training": "training",
    "two-streams": "two_streams",
    "small-graphs": "small_graphs",
}
# transformers spends seconds on importing these if they are installed.
UNUSED_PACKAGES = ("accelerate", "peft", "scipy", "sklearn", "timm", "torchaudio", "torchvision")

sys.modules.update(dict.fromkeys(UNUSED_PACKAGES))  # type: ignore[arg-type]
torch.manual_seed(0)
torch.set_grad_enabled(False)
steps: dict[str, Step] = {}
for name in sys.argv[1:]:
    if name in MODULES:
        steps[name] = importlib.import_module(MODULES[name]).build()
    elif name not in steps:
        steps |= regimes()
take_turns(steps)
