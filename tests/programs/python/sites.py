"""sites.py STEPS: each step keeps 8 MiB more, and writes 1 MiB to a file named after this process."""

import os
import sys
import time

kept = []


def keep():
    kept.append(b"x" * (8 << 20))  # keeps


def save(file):
    file.write(kept[-1][: 1 << 20])  # writes


with open(f"result.{os.getpid()}", "wb") as result:
    for step in range(int(sys.argv[1])):
        keep()
        save(result)
time.sleep(0.3)
