#!/usr/bin/python3
def save(out):
    for i in range(50):
        print(i, file=out, flush=True)  # @write


with open("lines", "w") as out:
    save(out)
    out.write("x" * 100000)
with open("lines") as lines:
    lines.read()
