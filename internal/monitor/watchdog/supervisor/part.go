package supervisor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
)

type role int

const (
	supervisorRole role = iota
	watcherRole
	keeperRole
	commandRole
)

const noFile = -1

// Part tells a process of a run what it is. It is the value of a flag, and is zero for the supervisor.
type Part struct {
	role role
	// ownGroup says that the command gets a process group of its own.
	ownGroup bool
	// These are inherited descriptors. crashes takes what the watcher's runtime prints. notices takes the
	// startNotice, and is noFile once the command runs.
	link, crashes, notices int
}

const partFormat = "%d,%t,%d,%d,%d"

// String gives the text that [Part.Set] takes.
func (p *Part) String() string {
	return fmt.Sprintf(partFormat, p.role, p.ownGroup, p.link, p.crashes, p.notices)
}

// Set reads the flag's value.
func (p *Part) Set(text string) error {
	_, err := fmt.Sscanf(text, partFormat, &p.role, &p.ownGroup, &p.link, &p.crashes, &p.notices)
	return err
}

// Type names the flag's value.
func (*Part) Type() string { return "part" }

// IsSupervisor reports whether this is the process that the user has started.
func (p *Part) IsSupervisor() bool { return p.role == supervisorRole }

// IsWatcher reports whether the process is to go on with [Part.Watcher]. Any other goes on with [Part.Launch].
func (p *Part) IsWatcher() bool { return p.role == watcherRole }

// startSelf runs this very program, even if its file has been replaced.
func startSelf(arguments, env []string, ownGroup bool) (pid int, err error) {
	return forkExec("/proc/self/exe", append([]string{os.Args[0]}, arguments...), env, ownGroup)
}

// setName is for ps and top, which would show "exe".
func setName(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }

// startNotice tells the supervisor how the command's start went. As text it is a line with the pid, and then any error.
type startNotice struct {
	pid int
	err error
}

// readStartNotice returns once the command runs, which closes the pipe.
func readStartNotice(notices io.Reader) (notice startNotice, found bool) {
	text, _ := io.ReadAll(notices)
	pid, failure, found := strings.Cut(string(text), "\n")
	notice.pid, _ = strconv.Atoi(pid)
	if failure != "" {
		notice.err = errors.New(failure)
	}
	return notice, found
}

func (p *Part) announceStart() { p.writeNotice(strconv.Itoa(os.Getpid()) + "\n") }

func (p *Part) announceFailure(err error) { p.writeNotice(err.Error()) }

func (p *Part) writeNotice(text string) { _, _ = syscall.Write(p.notices, []byte(text)) }
