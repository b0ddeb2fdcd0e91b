package simjob

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

const libgompPath = "/lib/libgomp.so.1"

const (
	teamSize = 4
	// Regions are numbered from 1, and the initial one comes first. So does its task.
	initialRegion  ompd.RegionID = 1
	parallelRegion ompd.RegionID = 2
	initialTask    ompd.TaskID   = 1
)

// hybridRing has thread 0 of each team receive inside a critical section, which the others must enter to send.
func hybridRing(r *rank) {
	ring(r)
	r.MPI.Info.ThreadLevel = mpi.ThreadMultiple
	r.Modules = append(r.Modules, snapshot.Module{Path: libgompPath, Start: r.Modules[0].Start + 0x200000})
	r.startTeam()
	section := ompd.Lock{
		Address:       r.Modules[1].Start + 0x4090,
		Kind:          ompd.CriticalLock,
		Name:          "network",
		Owner:         r.PID,
		OwnerInferred: true,
	}
	r.joinTeam(ompd.Thread{OSThread: r.PID, State: ompd.Working})
	for range teamSize - 1 {
		worker := r.addWaitingWorker()
		r.joinTeam(ompd.Thread{OSThread: worker, State: ompd.Critical, Lock: section.Address, Held: true})
		section.Waiters = append(section.Waiters, worker)
	}
	r.OpenMP.Locks = []ompd.Lock{section}
}

func (r *rank) regionCode() ompd.Code {
	return ompd.Code{Address: r.Modules[1].Start + 0x12a0, Function: "step", File: "solver.c", Line: 27}
}

// startTeam opens a parallel region that has no members yet.
func (r *rank) startTeam() {
	initial := ompd.Region{ID: initialRegion, Members: []ompd.Member{{OSThread: r.PID, Task: initialTask}}}
	parallel := ompd.Region{
		ID:          parallelRegion,
		Address:     r.lastRequest + 0x7600,
		Parent:      initialRegion,
		Level:       1,
		ActiveLevel: 1,
		Code:        r.regionCode(),
	}
	r.OpenMP = &snapshot.OpenMP{
		Info:    ompd.Info{Implementation: "libgomp", Version: 201511, Started: true},
		Outcome: snapshot.Outcome{State: snapshot.Complete},
		Regions: []ompd.Region{initial, parallel},
		Tasks: []ompd.Task{
			{ID: initialTask, Region: initialRegion, Status: ompd.Suspended, OSThread: r.PID, Tied: true},
		},
	}
}

// joinTeam makes a thread the next member, with its implicit task.
func (r *rank) joinTeam(thread ompd.Thread) {
	const taskSize = 216
	omp := r.OpenMP
	team := omp.Region(parallelRegion)
	thread.Region = parallelRegion
	thread.Number = len(team.Members)
	thread.Task = ompd.TaskID(len(omp.Tasks) + 1)
	omp.Threads = append(omp.Threads, thread)
	team.Members = append(team.Members, ompd.Member{OSThread: thread.OSThread, Task: thread.Task})
	omp.Tasks = append(omp.Tasks, ompd.Task{
		ID:       thread.Task,
		Address:  team.Address + target.Address(taskSize*len(team.Members)),
		Region:   parallelRegion,
		Parent:   initialTask,
		Status:   ompd.Running,
		OSThread: thread.OSThread,
		Tied:     true,
		Code:     team.Code,
	})
}

// addWaitingWorker adds a thread that sleeps at the start of the critical section, and gives its id.
func (r *rank) addWaitingWorker() int {
	site := snapshot.Site{Function: "step", File: "solver.c", Line: 36}
	stack := r.node.builder.Stack(snapshot.Stack{Site: site, Frames: []snapshot.Frame{
		{
			Site:     snapshot.Site{Function: "GOMP_critical_name_start"},
			Module:   libgompPath,
			Offset:   0x1f652,
			InOpenMP: true,
		},
		{Site: site, Module: programPath, Offset: 0x1330, Application: true},
	}})
	id := r.Threads[len(r.Threads)-1].ID + 1 + r.node.random.IntN(RanksPerNode)
	r.Threads = append(r.Threads, snapshot.Thread{ID: id, Activity: target.Sleeping, Stack: stack})
	return id
}
