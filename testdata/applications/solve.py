"""Solves a system with petsc4py. The argument names the mistake that rank 1 makes, or is "healthy"."""
import os
import sys

from petsc4py import PETSc

rank = PETSc.COMM_WORLD.rank
SIZE = 300


def ready():
    os.write(1, f"ready {rank} {os.getpid()}\n".encode())


def laplacian():
    matrix = PETSc.Mat().createAIJ([SIZE, SIZE], nnz=3)
    for row in range(*matrix.getOwnershipRange()):
        for column in range(max(row - 1, 0), min(row + 2, SIZE)):
            matrix[row, column] = 2.0 if row == column else -1.0
    return matrix


def solver_for(matrix):
    matrix.assemble()
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solution, load = matrix.createVecs()
    load.set(1.0)
    return solver, load, solution


def skip_assembly():
    matrix = laplacian()
    ready()
    if rank != 1:
        matrix.assemblyBegin()  # assembles
    PETSc.COMM_WORLD.barrier()  # goes on


def norm_alone():
    _, load, _ = solver_for(laplacian())
    load.setRandom()
    ready()
    if rank == 1:
        print(load.norm())  # takes the norm
    PETSc.COMM_WORLD.barrier()


def raises():
    solver, load, solution = solver_for(laplacian())
    solver.solve(load, solution)
    ready()
    if rank == 1:
        raise ValueError("the load is negative")
    solver.solve(load, solution)  # solves without it


def monitor_reads():
    def monitor(_solver, _iteration, _residual):
        ready()
        if rank == 1:
            with open(os.environ["FIFO"]) as control:  # asks
                control.read()

    solver, load, solution = solver_for(laplacian())
    solver.setMonitor(monitor)
    solver.solve(load, solution)  # solves with a monitor


def healthy():
    solver, load, solution = solver_for(laplacian())
    ready()
    while True:
        solver.solve(load, solution)


globals()[sys.argv[1]]()
