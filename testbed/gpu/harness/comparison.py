"""Compares two accounts of the same kernels."""

from harness.check import Trial
from harness.document import Usage, sum_usage

DIFFERENCES_SHOWN = 8


def label(kernel: str) -> str:
    return kernel[:140]


def expect_same_calls(trial: Trial, ours: dict[str, Usage], theirs: dict[str, Usage], witness: str) -> None:
    calls = {name: (ours.get(name, Usage()).calls, theirs.get(name, Usage()).calls) for name in ours | theirs}
    different = {name: pair for name, pair in calls.items() if pair[0] != pair[1]}
    total = sum_usage(theirs).calls
    trial.expect(
        total > 0 and not different,
        f"calls differ from {witness}'s in {len(different)} of {len(calls)} kernels; "
        f"{sum_usage(ours).calls} against {total} in all",
    )
    for name, (our_calls, their_calls) in list(different.items())[:DIFFERENCES_SHOWN]:
        trial.note(f"{our_calls} against {their_calls}: {label(name)}")
