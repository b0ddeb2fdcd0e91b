//go:build mpi

// Command solver is a Go program that calls MPI and OpenMP through cgo, for the example one folder up.
//
//	CC=mpicc go build -tags mpi ./examples/delve/solver
package main

// #cgo CFLAGS: -fopenmp
// #cgo LDFLAGS: -fopenmp
// void solve(void);
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"time"
)

// MPI_THREAD_FUNNELED lets only the main thread call MPI.
func init() { runtime.LockOSThread() }

func main() { C.solve() }

// step is called from inside a parallel region.
//
//export step
func step(rank, count C.int) {
	if count == 0 {
		fmt.Println("ready", rank, os.Getpid())
	}
	time.Sleep(10 * time.Millisecond)
}
