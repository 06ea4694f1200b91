"""Prints the CPU time of the NVML calls that gpuprof makes most often, on the GPU with this UUID.

usage: nvml_costs.py UUID
"""

import ctypes
import sys
import time

ROUNDS = 4
# Longer than the driver keeps an answer.
PAUSE_SECONDS = 0.11

nvml = ctypes.CDLL("libnvidia-ml.so.1")
gpu, sample, events = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
out, room = ctypes.create_string_buffer(2**16), ctypes.c_uint()
assert nvml.nvmlInit_v2() == 0
while nvml.nvmlDeviceGetHandleByIndex_v2(room, ctypes.byref(gpu)) == 0:
    if nvml.nvmlDeviceGetUUID(gpu, out, len(out)) == 0 and out.value.decode() == sys.argv[1]:
        break
    room.value += 1
nvml.nvmlGpmSampleAlloc(ctypes.byref(sample))
nvml.nvmlEventSetCreate(ctypes.byref(events))
nvml.nvmlDeviceRegisterEvents(gpu, ctypes.c_uint64(8), events)

CALLS: dict[str, tuple[object, ...]] = {
    "DeviceGetUtilizationRates": (gpu, out),
    "DeviceGetMemoryInfo": (gpu, out),
    "DeviceGetComputeRunningProcesses_v3": (gpu, ctypes.byref(room), out),
    "GpmSampleGet": (gpu, sample),
    "DeviceGetPowerUsage": (gpu, out),
    "DeviceGetTotalEnergyConsumption": (gpu, out),
    "DeviceGetTemperature": (gpu, 0, out),
    "DeviceGetClockInfo": (gpu, 1, out),
    "DeviceGetCurrentClocksEventReasons": (gpu, out),
    "EventSetWait_v2": (events, out, 0),
    "DeviceGetEnforcedPowerLimit": (gpu, out),
    "DeviceGetPerformanceState": (gpu, out),
    "DeviceGetCurrPcieLinkWidth": (gpu, out),
}
spent, results = dict.fromkeys(CALLS, 0.0), dict.fromkeys(CALLS, 0)
for _ in range(ROUNDS):
    time.sleep(PAUSE_SECONDS)
    for name, arguments in CALLS.items():
        room.value, began = 256, time.process_time()
        results[name] = getattr(nvml, f"nvml{name}")(*arguments)
        spent[name] += time.process_time() - began
for name in sorted(CALLS, key=lambda name: -spent[name]):
    print(f"{spent[name] / ROUNDS * 1e3:6.2f} ms of CPU for nvml{name}, which returns {results[name]}")
