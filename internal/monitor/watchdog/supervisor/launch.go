package supervisor

import (
	"os"
	"runtime"
	"syscall"
)

// Launch plays the keeper, or becomes the command. arguments is as in [Supervisor].
func (p *Part) Launch(command []string, arguments func(Part) []string) error {
	if p.role == keeperRole {
		return p.keep(arguments)
	}
	// The pid is told first, so that no command can run of which the supervisor does not know.
	p.announceStart()
	syscall.CloseOnExec(p.notices)
	p.announceFailure(execute(command, func(path string, words []string) error {
		return syscall.Exec(path, words, os.Environ())
	}))
	return nil
}

func (p *Part) keep(arguments func(Part) []string) error {
	setName("rankscope-keep")
	// Signals to the whole group or job come here too.
	catchSignals()
	// To the kernel, a process's parent is the thread that started it.
	runtime.LockOSThread()
	next := *p
	next.role = commandRole
	pid, err := startSelf(arguments(next), os.Environ(), p.ownGroup)
	_ = syscall.Close(p.notices)
	if err != nil {
		return err
	}
	awaitExitWithoutReaping(pid)
	return nil
}
