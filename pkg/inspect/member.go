package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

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
	// Extra marks a process that is no rank, though it may have the variables or a copy
	// of the memory of one, as a fork has. It gets no number, and its MPI is not read.
	Extra bool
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
	// Kinship is nil unless the job has several worlds. Members of different worlds need it to be read together.
	Kinship *snapshot.Kinship
}

// fillIn gives a process whatever it lacks of its place in the job.
func (id Identity) fillIn(p *snapshot.Process) {
	if id.HasRank && !p.Rank.IsNumber() {
		p.Rank = mpi.Value(id.Rank)
	}
	p.Job = cmp.Or(p.Job, id.Job)
	p.JobSize = cmp.Or(p.JobSize, id.JobSize)
	p.Kinship = cmp.Or(p.Kinship, id.Kinship)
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
	// gone is the error that has shown the process to have ended. Its pid may be another's by now.
	gone error
	// wasLive says that the last pass has found the process running.
	wasLive bool
	// seenAsleep has the threads that have slept since the last pass, by their ids.
	seenAsleep map[int]bool
	sleep      sleepWatch
	// isChild says that the process is not of the job, but descends from one that is.
	isChild bool
	// wantsOnlyStacks holds for one pass of a [Sampler].
	wantsOnlyStacks bool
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
	if entry.State == snapshot.Exited {
		m.gone = err
	}
	m.wasLive = entry.State == snapshot.Live
	m.markJustWoken(entry.Threads)
	// A process that has lost its launcher's variables knows its job only by MPI's name, which its peers do not use.
	if entry.MPI != nil && entry.Job == entry.MPI.Info.Job {
		entry.Job = cmp.Or(m.Known.Job, entry.Job)
	}
	m.Known.fillIn(&entry)
	if m.Extra {
		forgetMPI(&entry)
	}
	return entry, err
}

func (m *member) unreadEntry(cause error) snapshot.Process {
	entry := snapshot.Process{Rank: mpi.Unknown, PID: m.Known.PID, Host: m.Known.Host}
	// Evidence: a target gives this error only for a process that it knows to have ended.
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

	// In a pass with all processes stopped, the others would be held meanwhile.
	if t.allStop == nil {
		m.rehearse(ctx)
	}
	return m.sample(ctx, builder, t)
}

func (m *member) openTarget() error {
	if m.gone != nil {
		return m.gone
	}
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

// sample opens the process anew if it has loaded a library or started another program since it was opened.
func (m *member) sample(ctx context.Context, builder *snapshot.Builder, t *ticket) (snapshot.Process, error) {
	for attempt := 1; ; attempt++ {
		if err := m.openProcess(); err != nil {
			return snapshot.Process{}, err
		}
		m.process.wantsOnlyStacks = m.wantsOnlyStacks || m.inspector.onlyStacks
		entry, err := m.process.sample(ctx, builder, t)
		hasRunExec := generationOf(m.target) != m.process.generation
		if !hasRunExec && (err != nil || !m.runsNewCode()) {
			return entry, err
		}
		m.process = nil
		if !t.isLast(attempt) && t.mayRepeatAlone() {
			continue
		}
		// The next pass may be one with all processes stopped, which should not wait for this. It reports a failure.
		_ = m.openProcess()
		if hasRunExec && err == nil {
			return snapshot.Process{}, errors.New("it has started another program while it was read")
		}
		return entry, err
	}
}

func (m *member) openProcess() error {
	if m.process != nil {
		return nil
	}
	process, err := m.inspector.open(m.target, m.opensOnlyStacks())
	if err != nil {
		return err
	}
	if m.isChild || m.Extra {
		process.readers.mpi = nil
	}
	process.known = m.Known
	m.process = process
	m.arch = process.image.ABI().Name()
	return nil
}

func (m *member) opensOnlyStacks() bool { return m.inspector.onlyStacks && m.Known.HasRank }

// generationOf is always 0 for a target that cannot tell.
func generationOf(t target.Target) int {
	if noticer, ok := t.(execNoticer); ok {
		return noticer.Generation()
	}
	return 0
}

// runsNewCode reports whether the last sample has met a library that was not there when the process was opened.
func (m *member) runsNewCode() bool {
	_, canRun := m.target.(target.Stopper)
	return canRun && m.process.endsInUnknownCode() && m.process.image.Outdated()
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
