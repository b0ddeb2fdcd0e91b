package view_test

import (
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func library(name string) snapshot.Frame {
	return snapshot.Frame{Site: snapshot.Site{Function: name}}
}

func application(name string) snapshot.Frame {
	return snapshot.Frame{Site: snapshot.Site{Function: name}, Application: true}
}

func inMPI(name string) snapshot.Frame {
	return snapshot.Frame{Site: snapshot.Site{Function: name}, InMPI: true}
}

func inOpenMP(name string) snapshot.Frame {
	return snapshot.Frame{Site: snapshot.Site{Function: name}, InOpenMP: true}
}

func TestAStackIsShownWithoutWhatDiffersByChance(t *testing.T) {
	for name, c := range map[string]struct {
		stack snapshot.Stack
		call  *mpi.Call
		all   bool
		want  []string
	}{
		"start-up code and the inside of MPI are left out": {
			stack: stackOf(inMPI("poll"), inMPI("PMPI_Recv"), application("main"), library("_start")),
			call:  &mpi.Call{Name: "MPI_Recv"},
			want:  []string{"main", "MPI_Recv"},
		},
		"all keeps them": {
			stack: stackOf(inMPI("poll"), application("main"), library("_start")),
			call:  &mpi.Call{Name: "MPI_Recv"},
			all:   true,
			want:  []string{"_start", "main", "poll"},
		},
		"a callback stays below its call": {
			stack: stackOf(library("sleep"), application("op"), inMPI("MPI_Reduce"), application("main")),
			call:  &mpi.Call{Name: "MPI_Reduce"},
			want:  []string{"main", "MPI_Reduce", "op", "sleep"},
		},
		"a worker keeps only its entry into OpenMP": {
			stack: stackOf(inOpenMP("futex"), inOpenMP("GOMP_barrier"), application("body"), inOpenMP("start")),
			want:  []string{"(OpenMP worker)", "body", "GOMP_barrier"},
		},
		"a function erased by a tail call is put back": {
			stack: snapshot.Stack{Frames: []snapshot.Frame{application("main")}, Site: snapshot.Site{Function: "step"}},
			want:  []string{"main", "step"},
		},
		"deep recursion is folded": {
			stack: stackOf(slices.Repeat([]snapshot.Frame{application("f")}, 4)...),
			want:  []string{"f", "(the same, many times)"},
		},
		"a stack of libraries alone is kept, and says what it lacks": {
			stack: snapshot.Stack{Frames: []snapshot.Frame{library("read")}, Incomplete: "no memory"},
			want:  []string{"(outer frames missing: no memory)", "read"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := rendertest.Job(1)
			s.Stacks[0] = c.stack
			s.Latest()[0].Threads[0].Call = c.call
			var got []string
			tree := view.MergeStacks(s, view.Options{All: c.all})
			for nodes := tree.Roots; len(nodes) > 0; nodes = nodes[0].Children() {
				got = append(got, nodes[0].Function)
			}
			rendertest.Equal(t, c.want, got)
		})
	}
}

func stackOf(innermostFirst ...snapshot.Frame) snapshot.Stack {
	return snapshot.Stack{Frames: innermostFirst}
}

func TestHelperThreadsAreOnlyCountedUnlessAllIsAskedFor(t *testing.T) {
	s := rendertest.Job(2)
	process := &s.Latest()[0]
	process.Threads = append(process.Threads, snapshot.Thread{ID: 7, Helper: true})
	tree := view.MergeStacks(s, view.Options{})
	rendertest.Equal(t, 1, tree.HiddenHelpers)
	rendertest.Equal(t, "[0-1]", tree.Roots[0].Who())
	rendertest.Equal(t, "[0-1] (3 threads)", view.MergeStacks(s, view.Options{All: true}).Roots[0].Who())
}

func TestAFrameGivesTheBestPlaceThatIsKnown(t *testing.T) {
	for want, frame := range map[string]snapshot.Frame{
		"f  a.c:3 (inlined)": {Site: snapshot.Site{Function: "f", File: "/src/a.c", Line: 3}, Inlined: true},
		"f  a.py:3":          {Site: snapshot.Site{Function: "f", File: "/src/a.py", Line: 3}, Inlined: true},
		"f  libc.so":         {Site: snapshot.Site{Function: "f"}, Module: "/lib/libc.so"},
		"??  libc.so+0x1f":   {Module: "/lib/libc.so", Offset: 0x1f},
	} {
		shown := view.NewFrame(frame)
		rendertest.Equal(t, want, view.JoinCells(shown.Function, shown.Place))
	}
}
