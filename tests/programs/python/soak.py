"""All that makes Python's frames come and go, for a number of seconds. Prints `done`.

    soak.py SECONDS

Each round is a forked child, which ends by shutting its interpreter down under running daemon threads.
"""

import asyncio
import gc
import hashlib
import importlib
import os
import sys
import threading
import time
import warnings

BLOCK = bytes(20_000)
MODULES = ["argparse", "fractions", "statistics", "textwrap", "pprint", "dataclasses"]


def descend(depth, then):
    """Deep enough to take, and give back, several chunks of the data stack."""
    return descend(depth - 1, then) if depth else then()


def through_c(depth):
    return max(map(through_c, [depth - 1])) if depth else 0


def count(depth):
    if depth:
        yield from count(depth - 1)
    yield depth


class Dying:
    def __init__(self):
        self.cycle = self

    def __del__(self):
        through_c(3)


def imports():
    for name in MODULES:
        sys.modules.pop(name, None)
        importlib.import_module(name)


def compiled():
    """Enough code at once that freeing it unmaps memory."""
    scope = {}
    exec("\n".join(f"def made_{n}(): return [i for i in range({n % 9})]" for n in range(300)), scope)
    exec("def large():\n" + "    x = len('ab') + 1\n" * 3000, scope)
    for name in list(scope)[1:]:
        scope.pop(name)()


def calls():
    for depth in range(0, 800, 20):
        descend(depth, int)
        through_c(depth // 10)
        sum(count(depth // 10))
        try:
            descend(depth, lambda: 1 / 0)
        except ZeroDivisionError:
            Dying()
    gc.collect()


def coroutines():
    async def chain(depth):
        await (chain(depth - 1) if depth else asyncio.sleep(0))

    async def many():
        await asyncio.gather(*map(chain, range(60)))

    asyncio.run(many())


def short_threads():
    for _ in range(10):
        thread = threading.Thread(target=descend, args=[300, int])
        thread.start()
        thread.join()


def without_the_gil():
    while True:
        descend(300, lambda: hashlib.sha256(BLOCK * 50))


def one_round():
    sys.setswitchinterval(0.0002)
    for _ in range(2):
        threading.Thread(target=without_the_gil, daemon=True).start()
    for work in [imports, compiled, calls, coroutines, short_threads]:
        work()


warnings.simplefilter("ignore")
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    child = os.fork()
    if child == 0:
        one_round()
        sys.exit()
    status = os.waitpid(child, 0)[1]
    if status != 0:
        sys.exit(f"a round ended with wait status {status}")
print("done")
