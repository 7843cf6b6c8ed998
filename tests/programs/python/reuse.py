"""Compiles, runs and frees one function after another, so that they take each other's addresses.

made_0, made_2, ... call even(), and the others call odd(). Prints how many addresses they had.
"""

import gc


def even():
    for _ in range(40_000):
        pass


def odd():
    for _ in range(40_000):
        pass


gc.freeze()
addresses = set()
for number in range(100, 400):
    scope = {"even": even, "odd": odd}
    exec(f"def made_{number}():\n    {'odd' if number % 2 else 'even'}()", scope)
    addresses.add(id(scope[f"made_{number}"].__code__))
    scope[f"made_{number}"]()
    scope.clear()
    gc.collect()  # A free-threaded interpreter frees code only here.
print(len(addresses))
