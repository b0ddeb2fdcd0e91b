package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// Member is one process of a job.
type Member struct {
	// Target is a process that is open already, and stays so.
	Target target.Target
	// Open stands in for a nil Target, and is called when the process is needed. What
	// it gives is closed once it has been read, if it is an [io.Closer].
	Open func() (target.Target, error)
	// Known describes the process if it cannot be read. An error that wraps
	// [target.ErrGone] marks it as exited, and any other as unreadable.
	Known Identity
}

// Identity is what the finder of a process knows about it.
type Identity struct {
	// HasRank says that Rank is known.
	HasRank bool
	Rank    int
	JobSize int
	PID     int
	Host    string
	// Job serves if the process itself does not name its job.
	Job string
}

// fillIn gives a process whatever it lacks of its place in the job.
func (id Identity) fillIn(p *snapshot.Process) {
	if id.HasRank && !p.Rank.IsNumber() {
		p.Rank = mpi.Value(id.Rank)
	}
	p.Job = cmp.Or(p.Job, id.Job)
	p.JobSize = cmp.Or(p.JobSize, id.JobSize)
}

// member is a Member, with what is kept of it from one pass to the next.
type member struct {
	Member
	inspector *Inspector
	// target and process are nil while they are not open.
	target  target.Target
	process *Process
	// arch is empty until the process has been opened.
	arch target.Arch
}

// ownsTarget reports whether the target comes from Open, so that no caller uses it.
func (m *member) ownsTarget() bool {
	return m.Target == nil
}

// describe gives an entry for the pass, even if it fails.
func (m *member) describe(ctx context.Context, builder *snapshot.Builder, t *ticket) (snapshot.Process, error) {
	entry, err := m.sampleOrRecover(ctx, builder, t)
	if err != nil {
		entry = m.unreadEntry(err)
	}
	m.Known.fillIn(&entry)
	return entry, err
}

func (m *member) unreadEntry(cause error) snapshot.Process {
	entry := snapshot.Process{Rank: mpi.Unknown, PID: m.Known.PID, Host: m.Known.Host}
	if errors.Is(cause, target.ErrGone) {
		entry.State = snapshot.Exited
	} else {
		entry.State = snapshot.Unreadable
		entry.Problems = []string{cause.Error()}
	}
	return entry
}

// sampleOrRecover keeps a panic on one corrupt process from aborting the capture of the others.
func (m *member) sampleOrRecover(
	ctx context.Context, builder *snapshot.Builder, t *ticket,
) (entry snapshot.Process, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			m.process = nil
			err = fmt.Errorf("rankscope has failed on what this process holds. Please report that: %v\n%s",
				cause, debug.Stack())
		}
	}()
	if err := m.openTarget(); err != nil {
		return snapshot.Process{}, err
	}
	defer m.closeTarget()

	entry, err = m.sample(ctx, builder, t)
	_, canRun := m.target.(target.Stopper)
	if err == nil && canRun && m.process.endsInUnknownCode() {
		// Opening the process again finds the libraries that it has loaded meanwhile.
		m.process = nil
		return m.sample(ctx, builder, t)
	}
	return entry, err
}

func (m *member) openTarget() error {
	if m.target != nil {
		return nil
	}
	if m.Open == nil {
		return errors.New("the member has neither Target nor Open")
	}
	opened, err := m.Open()
	if err != nil {
		return err
	}
	m.target = opened
	return nil
}

// closeTarget keeps a target that holds nothing to close, and with it what has been found in the process.
func (m *member) closeTarget() {
	if closer, ok := m.target.(io.Closer); ok && m.ownsTarget() {
		m.target = nil
		m.process = nil
		_ = closer.Close()
	}
}

func (m *member) sample(ctx context.Context, builder *snapshot.Builder, t *ticket) (snapshot.Process, error) {
	if m.process == nil {
		process, err := m.inspector.Open(m.target)
		if err != nil {
			return snapshot.Process{}, err
		}
		m.process = process
		m.arch = process.image.ABI().Name()
	}
	return m.process.sample(ctx, builder, t)
}

// hadChanceToRun reports whether each thread has used the processor since the last sample, or does not want it.
func (m *member) hadChanceToRun() bool {
	source, ok := m.target.(target.Threads)
	if !ok || m.process == nil {
		return true
	}
	usedBefore := map[int]time.Duration{}
	for _, trace := range m.process.stacks {
		usedBefore[trace.Thread.ID] = trace.Thread.CPUTime
	}
	isKeptWaiting := func(thread target.Thread) bool {
		return thread.Activity == target.Runnable && thread.CPUTime-usedBefore[thread.ID] < diagnose.ChanceToRun
	}
	// The next pass reports a process whose threads cannot be listed.
	threads, _ := source.Threads()
	return !slices.ContainsFunc(threads, isKeptWaiting)
}

// commonArch gives the processor of the members that have been opened, or nothing if they have several kinds.
func commonArch(members []*member) target.Arch {
	var common target.Arch
	for _, m := range members {
		common = cmp.Or(common, m.arch)
		if m.arch != "" && m.arch != common {
			return ""
		}
	}
	return common
}
