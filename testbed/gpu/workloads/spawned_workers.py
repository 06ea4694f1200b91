"""Two spawned workers each launch a kernel of their own at a steady pace. One ends by SIGKILL."""

import multiprocessing
import os
import signal
import time

PERIOD_MS = 10


def work(rank: int, role: str, operation: str, calls: int) -> None:
    os.environ["RANK"] = str(rank)
    import torch  # Here, so that the parent stays clear of CUDA, as an engine's front end does.

    values = torch.ones(4096, device="cuda")
    step = getattr(values, operation)
    step()  # Loads the kernel, which would upset the pace.
    began = time.monotonic()
    for done in range(1, calls):
        time.sleep(max(began + done * PERIOD_MS / 1e3 - time.monotonic(), 0))
        step()
        torch.cuda.synchronize()
    print(f"{role} pid={os.getpid()} rank={rank} calls={calls} period_ms={PERIOD_MS}", flush=True)
    if role == "victim":
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    context = multiprocessing.get_context("spawn")
    workers = [
        context.Process(target=work, args=(0, "survivor", "sin_", 600)),
        context.Process(target=work, args=(1, "victim", "cos_", 500)),
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, -signal.SIGKILL], "a worker failed"
