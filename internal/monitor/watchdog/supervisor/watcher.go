package supervisor

import (
	"context"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// Watcher is what the watcher's process has of the run.
type Watcher struct {
	// Stderr is the user's. [Watcher.Start] sets it, and leaves this process's own to the text of a crash.
	Stderr *os.File
	// SupervisorPID is set from the start, and CommandPID by [Watcher.Start].
	SupervisorPID, CommandPID int
	// Requests gets each SIGUSR1 and SIGTERM that the supervisor has had. A SIGTERM waits for [Watcher.Reported].
	Requests chan syscall.Signal

	part Part
	link *link
	// supervisorGone is closed if the supervisor dies before the command.
	supervisorGone chan struct{}
}

// Watcher sets this process up as one.
func (p *Part) Watcher() *Watcher {
	setName("rankscope-watch")
	// Those that count come from the supervisor.
	catchSignals()
	syscall.CloseOnExec(p.link)
	syscall.CloseOnExec(p.crashes)
	return &Watcher{
		SupervisorPID:  os.Getppid(),
		Requests:       make(chan syscall.Signal, 16),
		part:           *p,
		link:           &link{fd: p.link},
		supervisorGone: make(chan struct{}),
	}
}

// Refuse makes the run fail with an error. If the command runs already, it gives the error back.
func (w *Watcher) Refuse(err error) error {
	if w.part.notices == noFile {
		return err
	}
	w.part.announceStart()
	w.part.announceFailure(err)
	return nil
}

// Start starts the command, unless an earlier watcher has. The context ends when the command has.
// arguments is as in [Supervisor].
func (w *Watcher) Start(ctx context.Context, arguments func(Part) []string) (context.Context, error) {
	keeper, err := w.startKeeper(arguments)
	if err != nil {
		return nil, err
	}
	// What follows is not for the command to inherit. In a session of its own, this process is not stopped with
	// the supervisor's group while it holds a rank, and does not keep that group from counting as orphaned.
	_, _ = syscall.Setsid()
	// When memory runs out, the kernel is to take this process before any rank.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	if err := w.divertCrashes(); err != nil {
		return nil, err
	}

	w.CommandPID, err = w.link.receivePID()
	if err != nil {
		return nil, err
	}
	if keeper != 0 {
		go w.passOnKillOfGroup(keeper)
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		w.listenUntilCommandEnds()
		cancel()
	}()
	return ctx, nil
}

// divertCrashes keeps a crash from printing to a stream that is full, for it would hold ranks meanwhile.
func (w *Watcher) divertCrashes() error {
	const lowest = 3
	stderr, err := unix.FcntlInt(uintptr(syscall.Stderr), unix.F_DUPFD_CLOEXEC, lowest)
	if err != nil {
		return err
	}
	w.Stderr = os.NewFile(uintptr(stderr), "stderr")
	return unix.Dup2(w.part.crashes, syscall.Stderr)
}

// startKeeper gives 0 if the command runs already.
func (w *Watcher) startKeeper(arguments func(Part) []string) (pid int, err error) {
	if w.part.notices == noFile {
		return 0, nil
	}
	next := w.part
	next.role = keeperRole
	pid, err = startSelf(arguments(next), os.Environ(), false)
	_ = syscall.Close(w.part.notices)
	return pid, err
}

func (w *Watcher) listenUntilCommandEnds() {
	for received := range w.link.receive() {
		switch received {
		case reportNow:
			w.request(syscall.SIGUSR1)
		case reportBeforeEnd:
			w.request(syscall.SIGTERM)
		default:
			return
		}
	}
	close(w.supervisorGone)
	const poll = 200 * time.Millisecond
	for {
		if _, alive := procfs.LivingThread(w.CommandPID); !alive {
			return
		}
		time.Sleep(poll)
	}
}

// request drops a SIGUSR1 while another waits, so that there is always room for a SIGTERM.
func (w *Watcher) request(received syscall.Signal) {
	if received == syscall.SIGTERM || len(w.Requests) == 0 {
		w.Requests <- received
	}
}

// Reported lets a SIGTERM go on to the command.
func (w *Watcher) Reported() { w.link.send(reported) }

// Ending tells the supervisor that the command is about to be ended on purpose.
func (w *Watcher) Ending() { w.link.send(endingJob) }

// EndingStandstill is [Watcher.Ending] for a job that need not be deadlocked.
func (w *Watcher) EndingStandstill() { w.link.send(endingStandstill) }

// passOnKillOfGroup ends a command that a SIGKILL to the supervisor's group has missed, because it has a group of
// its own. Such a signal is meant for the job. It shows in that the supervisor and the keeper die together.
func (w *Watcher) passOnKillOfGroup(keeper int) {
	const together = 250 * time.Millisecond
	supervisorDied := make(chan time.Time, 1)
	go func() {
		<-w.supervisorGone
		supervisorDied <- time.Now()
	}()
	status := awaitChild(keeper)
	keeperDied := time.Now()
	if status.Signal() != syscall.SIGKILL || !w.part.ownGroup {
		return
	}
	if keeperDied.Sub(<-supervisorDied).Abs() > together {
		return
	}
	// Whoever kills all of rankscope's processes, and so does not mean the job, gets to this one meanwhile.
	time.Sleep(together)
	_ = syscall.Kill(-w.CommandPID, syscall.SIGTERM)
}
