"""Two threads that wait for ever, under Python functions that share every native frame."""

import os
import threading


def take(lock):
    lock.acquire()


def first_time(lock):
    take(lock)


def second_time(lock):
    take(lock)


def listen():
    os.read(os.pipe()[0], 1)


threading.Thread(target=listen).start()
held = threading.Lock()
first_time(held)
threading.Timer(0.1, held.release).start()
first_time(held)
second_time(held)
