"""Healthy: the main thread waits for workers that compute, and take turns with the GIL."""
import os
import threading


def work():
    while True:
        sum(range(1000))


workers = [threading.Thread(target=work) for _ in range(3)]
for worker in workers:
    worker.start()
os.write(1, f"ready 0 {os.getpid()}\n".encode())
workers[0].join()
