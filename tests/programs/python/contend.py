"""Two threads compete for the GIL. Prints the CPU milliseconds of both together."""

import threading
import time


def compete():
    while time.thread_time() < 0.15:
        for _ in range(5000):
            pass
    spent.append(1000 * time.thread_time())


spent = []
threads = [threading.Thread(target=compete) for _ in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(sum(spent))
