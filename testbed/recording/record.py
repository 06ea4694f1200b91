"""Prints a recording of one step of each decoder regime. Run by record.sh."""

import ctypes
import os

import torch
from decoder import regimes

recorder = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"])
print(f"# One step of each regime of testbed/gpu/decoder.py, recorded on an {torch.cuda.get_device_name()}")
print(f"# with PyTorch {torch.__version__}. See testbed/standin/README.md for the format.", flush=True)
for label, step in regimes().items():
    for _ in range(10):
        step()
    recorder.record_step(None)
    step()
    recorder.record_step(label.encode())
