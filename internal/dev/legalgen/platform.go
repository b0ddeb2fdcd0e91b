package legalgen

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// Platform is what a program is built with and run on. Either part may be zero.
type Platform struct {
	MPI    testjob.MPI
	OpenMP testjob.OpenMP
	// Throttled runs the job in a network of its own, whose loopback is slow.
	Throttled bool
}

func (p Platform) String() string {
	name := strings.Trim(p.MPI.Name+"+"+p.OpenMP.Name, "+")
	if p.Throttled {
		return name + "+throttled"
	}
	return name
}

func (p Platform) hasMPI() bool    { return p.MPI.Name != "" }
func (p Platform) hasOpenMP() bool { return p.OpenMP.Name != "" }

// hasMPI4 stands for persistent collectives and partitioned messages.
func (p Platform) hasMPI4() bool {
	if p.MPI.MPICH {
		return !p.MPI.Is("mpich-3.4.3") && !p.MPI.Intel
	}
	return p.MPI.Major >= 5
}

// hasSessions is false for Open MPI's PML ucx, which refuses MPI_Comm_create_from_group. It is false
// for MVAPICH too, which without MPI_Init dies of SIGSEGV at a message on a communicator of one rank.
func (p Platform) hasSessions() bool { return p.hasMPI4() && !p.MPI.UCX && !p.MPI.Is("mvapich") }

func (p Platform) hasLargeCounts() bool { return p.MPI.MPICH && p.hasMPI4() }

// hasDetach is false for libomp under gcc, whose entry point for tasks ignores the event.
func (p Platform) hasDetach() bool {
	if p.OpenMP.IsLibomp() {
		return p.OpenMP.Compiler != "gcc"
	}
	return p.hasOpenMP() && !strings.HasPrefix(p.OpenMP.Name, "libgomp-9")
}

// threadLevel is one of MPI's.
type threadLevel int

const (
	single threadLevel = iota
	funneled
	serialized
	multiple
)

var levelNames = []string{"SINGLE", "FUNNELED", "SERIALIZED", "MULTIPLE"}

func (l threadLevel) String() string { return "MPI_THREAD_" + levelNames[l] }

// start is how a program starts MPI. The fields are read by c/main.c.tmpl.
type start struct {
	// Init calls MPI_Init, or MPI_Init_thread if there is no session.
	Init bool
	// Session takes the communicators and the thread level from a session.
	Session bool
	Level   threadLevel
}

func drawStart(random *rand.Rand, p Platform) start {
	if !p.hasMPI() {
		return start{Level: multiple}
	}
	if p.hasSessions() && chance(random, 30) {
		// MPICH has one level for the process, which the first call sets.
		return start{Session: true, Init: !p.MPI.MPICH && chance(random, 40), Level: multiple}
	}
	lowest := single
	if p.hasOpenMP() {
		lowest = funneled
	}
	return start{Init: true, Level: oneOf(random, lowest, funneled, serialized, multiple, multiple, multiple)}
}

func drawRanks(random *rand.Rand, p Platform) int {
	if !p.hasMPI() {
		return 1
	}
	return oneOf(random, 2, 2, 3, 3, 3, 4)
}

const overTCP = "OMPI_MCA_btl=self,tcp"

// drawMPISettings now and then chooses a part of the library that moves messages in a way of its own.
func drawMPISettings(random *rand.Rand, p Platform, s start) []string {
	if !p.hasMPI() || chance(random, 70) {
		return nil
	}
	if !p.MPI.MPICH {
		return oneOf(random,
			[]string{overTCP, "OMPI_MCA_btl_tcp_if_include=lo"},
			[]string{"OMPI_MCA_coll_adapt_priority=100"},
			[]string{"OMPI_MCA_coll_sm_priority=100"},
			[]string{"OMPI_MCA_btl_vader_single_copy_mechanism=none", "OMPI_MCA_smsc=^cma"},
		)
	}
	if s.Init && s.Level == multiple {
		// MPICH's own thread can then run the program's operators.
		return []string{"MPIR_CVAR_ASYNC_PROGRESS=1"}
	}
	return nil
}

func drawOpenMPSettings(random *rand.Rand, p Platform) []string {
	if !p.hasOpenMP() {
		return nil
	}
	policies := [][]string{nil, testjob.Sleeping()}
	if !p.hasMPI() {
		// Beside ranks that spin too, the teams would hardly get a processor.
		policies = append(policies, testjob.Spinning())
	}
	// Fragments count on getting the teams that they ask for.
	exactTeams := []string{"OMP_DYNAMIC=false", "OMP_MAX_ACTIVE_LEVELS=16"}
	return slices.Concat(exactTeams, p.OpenMP.Nesting(), oneOf(random, policies...))
}
