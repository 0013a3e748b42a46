"""As many empty agents as BENCHMARK_AGENTS says: empty_0, empty_1 and so on.

With BENCHMARK_PRINTS, each also prints a line and returns a value.
"""

import os

import tally

import duebell


def _register(name):
    def empty(n):
        tally.mark(n)

    def printing(n):
        tally.mark(n)
        print("Doing job", n)
        return {"job": n}

    function = printing if os.environ["BENCHMARK_PRINTS"] else empty
    function.__name__ = function.__qualname__ = name
    globals()[name] = duebell.agent(function)


for number in range(int(os.environ["BENCHMARK_AGENTS"])):
    _register(f"empty_{number}")
