"""Time a Python expression: timer.py SETUP CODE INPUT ANSWER PATIENCE. timer.R is its twin.

Prints the seconds of the best call, and those spent after the first.
"""

import sys
from time import perf_counter

import numpy as np

setup, code, file, answer_file, patience = sys.argv[1:]
scope = {"np": np, "file": file}
exec(setup, scope)
expression = compile(code, "<timed>", "eval")
times = []
while not times or sum(times) < float(patience) / (1 if len(times) < 3 else 10):
    answer = None  # or the last answer would count in the peak memory
    start = perf_counter()
    answer = eval(expression, scope)
    times.append(perf_counter() - start)
np.asarray(answer, float).tofile(answer_file)
print(min(times), sum(times[1:]))
