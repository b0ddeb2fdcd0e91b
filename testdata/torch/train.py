"""train.py STEP...: each rank takes the step at its own position, or the last.

A step is a function of this file. With the prefix "early_" it is taken before init_process_group.
"""

import os
import subprocess
import sys
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

RANK = int(os.environ["RANK"])
SIZE = int(os.environ["WORLD_SIZE"])
STEPS = sys.argv[1:]
NEXT = (RANK + 1) % SIZE


def ready():
    os.write(1, f"ready {RANK} {os.getpid()}\n".encode())


def all_reduce():
    ready()
    dist.all_reduce(torch.ones(4))  # in all_reduce


def barrier():
    ready()
    dist.barrier()  # in barrier


def broadcast():
    ready()
    dist.broadcast(torch.ones(4), src=NEXT)  # in broadcast


def all_gather_object():
    ready()
    dist.all_gather_object([None] * SIZE, RANK)  # in all_gather_object


def send():
    ready()
    dist.send(torch.ones(4), dst=NEXT)  # in send


def recv():
    ready()
    dist.recv(torch.ones(4), src=NEXT, tag=1)  # in recv


def wait():
    work = dist.all_reduce(torch.ones(4), async_op=True)
    ready()
    work.wait()  # in wait


def future():
    work = dist.all_reduce(torch.ones(4), async_op=True)
    ready()
    work.get_future().wait()  # in future


def backward():
    loss = model(torch.ones(2, 4)).sum()
    ready()
    loss.backward()  # in backward


def half_all_reduce():
    ready()
    dist.all_reduce(torch.ones(4), group=halves[RANK % 2])


def half_barrier():
    ready()
    dist.barrier(group=halves[RANK % 2])


def half_wait():
    work = dist.all_reduce(torch.ones(4), group=halves[RANK % 2], async_op=True)
    ready()
    work.wait()


def start_and_sleep():
    dist.all_reduce(torch.ones(4), async_op=True)
    sleep()


def sleep():
    ready()
    time.sleep(600)  # sleeps


def read():
    reader, _ = os.pipe()
    ready()
    os.read(reader, 1)  # reads


def compute():
    ready()
    while True:
        pass


def leave():
    ready()
    os._exit(0)


class Stuck:
    def __len__(self):
        return 8

    def __getitem__(self, index):
        time.sleep(600)


def load():
    batches = iter(DataLoader(Stuck(), num_workers=2))
    ready()
    next(batches)  # loads


def train():
    optimizer = torch.optim.SGD(model.parameters(), lr=0)
    for step in range(10**9):
        model(torch.ones(2, 4)).sum().backward()
        optimizer.step()
        if step == 1:
            ready()


def paced():
    """A healthy loop in which nothing computes, and most looks find the same calls."""
    ready()
    while True:
        time.sleep(0.02 if RANK == 0 else 0)
        dist.all_reduce(torch.ones(4))


def exchange():
    ready()
    while True:
        if RANK == 0:
            time.sleep(0.02)
            dist.send(torch.ones(4), dst=1)
        else:
            dist.recv(torch.ones(4), src=0)


def restart():
    """The first attempt fails, and leaves behind a worker and another program."""
    if os.environ["TORCHELASTIC_RESTART_COUNT"] != "0":
        sleep()
    subprocess.Popen(["sleep", "600"])
    if os.fork() == 0:
        time.sleep(600)
    os._exit(1)


def init():
    ready()
    dist.init_process_group("gloo")  # in init_process_group


step = STEPS[min(RANK, len(STEPS) - 1)]
if not step.startswith("early_"):
    dist.init_process_group("gloo")
if {"backward", "train"} & set(STEPS):
    model = DistributedDataParallel(torch.nn.Linear(4, 4))
if any(name.startswith("half_") for name in STEPS):
    halves = [dist.new_group(list(range(first, SIZE, 2))) for first in (0, 1)]
globals()[step.removeprefix("early_")]()
