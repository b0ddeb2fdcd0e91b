package polling

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
)

// isTest reports whether an MPI call tests for something that another rank brings about.
func isTest(name string) bool {
	call := calls.Lookup(name)
	return call.Polls() && (call.Requests.Present() || call.Handle.Kind != calls.NoHandle)
}

// symbolsOfTests lists the names under which a program imports the tests, in C and in Fortran.
func symbolsOfTests() []string {
	var symbols []string
	for name := range calls.Polls() {
		fortran := strings.ToLower(name)
		symbols = append(symbols, name, "P"+name, fortran+"_", fortran+"__", fortran+"_f08_")
	}
	return symbols
}

// localCalls are those that a loop may make in each round, whether or not its test has succeeded.
var localCalls = []string{
	"MPI_Get_count", "MPI_Initialized", "MPI_Finalized", "MPI_Query_thread", "MPI_Is_thread_main", "MPI_Type_size",
	"MPI_Win_sync",
}

// behaviourOfMPI takes a call in C spelling.
func behaviourOfMPI(name string) behaviour {
	call := calls.Lookup(name)
	convertsHandle := strings.HasSuffix(name, "_f2c") || strings.HasSuffix(name, "_c2f")
	switch {
	case isTest(name):
		return doing(tests)
	case name == "MPI_Wtime":
		return doing(readsClock)
	case call.Class == calls.Query, call.Polls(), convertsHandle, slices.Contains(localCalls, name):
		return behaviour{}
	default:
		return behaviour{communicates: true}
	}
}

// behaviourOfSystem takes a function of the C library, or of the runtime of a compiler or of OpenMP.
func behaviourOfSystem(name string) behaviour {
	switch name {
	case "nanosleep", "clock_nanosleep", "thrd_sleep":
		return doing(sleeps | resumesSleep)
	case "sleep", "usleep", "select", "pselect", "poll", "ppoll", "epoll_wait", "sem_timedwait", "sem_clockwait",
		"pthread_cond_timedwait", "pthread_cond_clockwait", "_gfortran_sleep_i4_sub", "_gfortran_sleep_i8_sub":
		return doing(sleeps)
	case "time", "clock", "gettimeofday", "clock_gettime", "timespec_get", "omp_get_wtime", "omp_get_wtime_",
		"_gfortran_system_clock_4", "_gfortran_system_clock_8", "_gfortran_cpu_time_4", "_gfortran_cpu_time_8",
		"_ZNSt6chrono3_V212steady_clock3nowEv", "_ZNSt6chrono3_V212system_clock3nowEv":
		return doing(readsClock)
	case "GOMP_parallel", "__kmpc_fork_call":
		return doing(works)
	default:
		return behaviour{}
	}
}
