"""Time a Python expression: timer.py SETUP CODE INPUT ANSWER PATIENCE. timer.R is its twin.

Prints the seconds of the best call, and those spent after the first.
"""

import sys
from pathlib import Path
from struct import pack
from time import perf_counter

setup, code, file, answer_file, patience = sys.argv[1:]
scope = {"file": file}
exec(setup, scope)
expression = compile(code, "<timed>", "eval")
times = []
while not times or sum(times) < float(patience) / (1 if len(times) < 3 else 10):
    answer = None  # or the last answer would count in the peak memory
    start = perf_counter()
    answer = eval(expression, scope)
    times.append(perf_counter() - start)
np = scope.get("np")  # a peer that has no use for NumPy does not pay for loading it
Path(answer_file).write_bytes(np.asarray(answer, float).tobytes() if np else pack("d", answer))
print(min(times), sum(times[1:]))
