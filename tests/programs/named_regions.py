import time

import ovcollect


def relax():
    end = time.process_time() + 0.02
    while time.process_time() < end:
        sum(i * i for i in range(2000))


@ovcollect.region("whole")
def sweeps():
    for _ in range(3):
        with ovcollect.region("sweep"):
            relax()


sweeps()
for name in (7, "odd \udc80"):
    with ovcollect.region(name):
        pass
print("done")
