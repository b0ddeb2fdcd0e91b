package inspect

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// look is one reading of one process. Only what can change is read while the
// process is stopped; frames are named afterwards.
type look struct {
	*Process
	builder *snapshot.Builder
	result  snapshot.Process
	calls   []mpi.Call
	teams   *openmp.State
	// threads parallel the stacks.
	threads []threadState
	// torn says that a structure contradicted itself.
	torn bool
}

// look reads the process. One caught while changing a list is read again.
func (p *Process) look(ctx context.Context, builder *snapshot.Builder, turn *turn) (snapshot.Process, error) {
	const attempts = 4
	stopper, runs := p.image.Target.(target.Stopper)
	for attempt := 1; ; attempt++ {
		l := &look{Process: p, builder: builder, result: snapshot.Process{Rank: mpi.Unknown, State: snapshot.Frozen}}
		start := time.Now()
		read := func() { l.read(ctx) }
		if !runs {
			read()
		} else if err := stopper.WhileStopped(ctx, func() error { turn.take(read); return nil }); err != nil {
			return snapshot.Process{}, err
		} else {
			l.result.State, l.result.Time, l.result.Paused = snapshot.Live, start, time.Since(start)
			if timed, ok := stopper.(interface{ LastPause() time.Duration }); ok {
				l.result.Paused = timed.LastPause()
			}
			if slices.ContainsFunc(l.stacks, func(t stack.Trace) bool { return t.Thread.Activity == target.Stopped }) {
				l.result.State = snapshot.Stopped
			}
		}
		if err := ctx.Err(); err != nil {
			return snapshot.Process{}, err
		}
		if !l.torn || l.result.State != snapshot.Live || attempt == attempts {
			if l.torn && l.result.State == snapshot.Live {
				l.result.Problems = append(l.result.Problems, fmt.Sprintf("its lists contradict themselves in %d looks: they change all the time, or the program has overwritten them", attempts))
			}
			l.finish()
			p.starting = isStarting(l.result.MPI)
			p.image.Forget()
			return l.result, nil
		}
		time.Sleep(time.Duration(attempt) * time.Millisecond)
	}
}

func (l *look) read(ctx context.Context) {
	l.refresh()
	defer l.image.AbandonWith(ctx)()
	if _, err := l.traces(); err != nil {
		l.result.Problems = append(l.result.Problems, err.Error())
	}
	if l.mpi != nil {
		l.result.MPI = l.readMPI()
		l.calls, _ = reader.Collect(l.mpi.Calls())
	}
	l.readThreads()
	if l.teams = l.readOpenMP(); l.teams != nil {
		l.result.OpenMP = &snapshot.OpenMP{Info: l.teams.Info, Outcome: l.outcome(len(l.teams.Threads), l.teams.Err)}
	}
}

func (l *look) outcome(items int, err error) snapshot.Outcome {
	unsupported := errors.Is(err, mpi.ErrUnsupported) || errors.Is(err, ompd.ErrUnsupported)
	switch {
	case err == nil:
		return snapshot.Outcome{State: snapshot.Complete}
	case errors.Is(err, mpi.ErrPartial):
		return snapshot.Outcome{State: snapshot.Partial, Reason: strings.TrimPrefix(err.Error(), mpi.ErrPartial.Error()+": ")}
	case unsupported && items == 0:
		return snapshot.Outcome{State: snapshot.Unsupported, Reason: err.Error()}
	}
	l.torn = l.torn || !unsupported
	if items == 0 {
		return snapshot.Outcome{State: snapshot.NotReadable, Reason: err.Error()}
	}
	return snapshot.Outcome{State: snapshot.Partial, Reason: err.Error()}
}

func (l *look) queue(operations iter.Seq2[mpi.Operation, error]) snapshot.Queue {
	items, err := reader.Collect(operations)
	return snapshot.Queue{Outcome: new(l.outcome(len(items), err)), Items: items}
}

func (l *look) readMPI() *snapshot.MPI {
	communicators, err := reader.Collect(l.mpi.Communicators())
	state := &snapshot.MPI{Info: l.mpi.Info(), Outcome: l.outcome(len(communicators), err)}
	groups := map[*mpi.Group]int{}
	index := func(group *mpi.Group) int {
		if _, known := groups[group]; !known {
			groups[group] = l.builder.Group(group)
		}
		return groups[group]
	}
	for _, comm := range communicators {
		channels, channelErr := reader.Collect(l.mpi.Channels(comm))
		collectives, err := reader.Collect(l.mpi.Collectives(comm))
		if err != nil && state.State == snapshot.Complete {
			state.Outcome = l.outcome(len(communicators), err)
		}
		state.Communicators = append(state.Communicators, snapshot.Communicator{
			ID: comm.ID, Name: comm.Name, Rank: comm.Rank, Local: index(comm.Local), Remote: index(comm.Remote), Posted: comm.Posted,
			Sends: l.queue(l.mpi.Sends(comm)), Receives: l.queue(l.mpi.Receives(comm)), Unexpected: l.queue(l.mpi.Unexpected(comm)),
			Channels: channels, Counted: channelErr == nil, Collectives: collectives, Window: l.mpi.Window(comm),
		})
	}
	return state
}

// finish does the work that needs no stop.
func (l *look) finish() {
	result := &l.result
	if describer, ok := l.image.Target.(target.Describer); ok {
		description := describer.Describe()
		result.PID, result.Host, result.Command = description.PID, description.Host, description.Command
		result.Problems, result.Crash = append(result.Problems, description.Warnings...), l.crash(description.Signal, description.PID)
	}
	if l.markLost(); result.MPI == nil {
		result.MPI = l.unseenMPI()
	}
	for n, trace := range l.stacks {
		thread := snapshot.Thread{
			ID: trace.Thread.ID, Activity: trace.Thread.Activity, CPUTime: trace.Thread.CPUTime, Helper: mpicall.IsHelper(trace),
			Stack: l.builder.Stack(l.inspector.names.describe(l.image, trace, l.threads[n], l.tailCall(trace), result)),
			Wait:  l.threads[n].wait, Fingerprint: l.threads[n].fingerprint,
		}
		if i := slices.IndexFunc(l.calls, func(call mpi.Call) bool { return call.Thread == thread.ID }); i >= 0 {
			thread.Call = &l.calls[i]
		}
		if result.Threads = append(result.Threads, thread); thread.Helper && n > 0 && !slices.Contains(l.helpers, thread.ID) {
			l.helpers = append(l.helpers, thread.ID)
		}
	}
	l.finishOpenMP()
	l.identify()
	result.Problems = append(result.Problems, l.fileProblems()...)
	for _, reader := range l.readers() {
		layouts, _ := reader.Layouts()
		for _, resolved := range layouts {
			for _, err := range resolved.Refused {
				result.Problems = append(result.Problems, err.Error())
			}
		}
	}
}

// identify takes the process's place in its job from MPI, and from the
// launcher's variables where MPI does not know it (yet).
func (l *look) identify() {
	result := &l.result
	if l.place == nil {
		place, launched := launchenv.Parse(l.image.Environment(launchenv.Prefixes()...))
		if l.place = &place; !launched {
			place.Rank = -1
		}
	}
	if result.Job, result.JobSize = l.place.Namespace, l.place.Size; l.place.Rank >= 0 {
		result.Rank = mpi.Value(l.place.Rank)
	}
	if result.MPI == nil {
		return
	}
	info := result.MPI.Info
	if info.Rank >= 0 && info.Rank < snapshot.MaxRanks {
		result.Rank = info.Rank
	}
	if info.Size > 0 && info.Size <= snapshot.MaxRanks {
		result.JobSize = int(info.Size)
	}
	if result.Job == "" {
		result.Job = info.Job
	}
	if result.Host == "" {
		result.Host = info.Host
	}
}
