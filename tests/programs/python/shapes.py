"""Spends known CPU time in every shape of Python stack, and prints the milliseconds of each as JSON.

    shapes.py LIBRARY      where LIBRARY is built from native.c
"""

import asyncio
import ctypes
import json
import multiprocessing
import sys
import threading
import time

native = ctypes.CDLL(sys.argv[1])
spent = {}


def spin(name, ms=40):
    start = time.thread_time()
    while time.thread_time() - start < ms / 1000:
        for _ in range(5000):
            pass
    spent[name] = spent.get(name, 0) + 1000 * (time.thread_time() - start)


class Solver:
    """def decoy():
    class Decoy:"""

    def __init__(self):
        spin("constructor", 0.5)

    class Grid:
        @staticmethod
        def refine():
            def locally():
                spin("nested")

            locally()


def construct():
    for _ in range(80):  # Often enough for the interpreter to specialise the call.
        Solver()


def produce():
    for _ in range(4):
        yield spin("generator", 10)


def relay():
    yield from produce()


async def fetch():
    await asyncio.sleep(0)
    spin("coroutine")


def called_back():
    spin("callback")
    native.burn_natively(40)


def größe_λ():
    spin("unicode")


def descend(depth):
    return descend(depth - 1) if depth else spin("recursion")


def two_lines():
    start = time.thread_time()
    sum([i * i for i in range(10)] * 1_200_000)  # first line
    middle = time.thread_time()
    sum([i * i for i in range(10)] * 400_000)  # second line
    spent["first line"], spent["second line"] = 1000 * (middle - start), 1000 * (time.thread_time() - middle)


def in_thread():
    spin("thread")
    native.burn_natively(40)


def in_child(results):
    spin("child")
    results.put(spent["child"])


def doze():
    start = time.monotonic()
    time.sleep(0.06)  # asleep
    spent["asleep"] = 1000 * (time.monotonic() - start)


def main():
    construct()
    Solver.Grid.refine()
    list(relay())
    asyncio.run(fetch())
    native.call_back(ctypes.CFUNCTYPE(None)(called_back))
    größe_λ()
    descend(900)
    two_lines()
    doze()
    native.open_region(40)

    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    fork = multiprocessing.get_context("fork")
    results = fork.SimpleQueue()
    child = fork.Process(target=in_child, args=[results])
    child.start()
    spent["child"] = results.get()
    child.join()
    print(json.dumps(spent))


main()
