package remotefs

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/rankscope/rankscope/internal/linux/timelimit"
)

const (
	// patience is for one call. A parallel file system that is merely busy can take long.
	patience = 3 * time.Second
	// probePatience is for a question that needs no data.
	probePatience = time.Second
)

// ErrNoAnswer is wrapped by the error of a call that was given up, or not made.
var ErrNoAnswer = errors.New("does not answer")

// Call returns what call does with the file at a path, or gives up if that has a server which does not answer.
// call may go on later, so it must write to nothing that its caller uses.
func Call[T any](path string, call func() (T, error)) (T, error) {
	mount := mountOf(path)
	if mount == nil {
		return call()
	}
	return CallOn(mount, call)
}

// CallOn is [Call] for a known mount.
func CallOn[T any](mount *Mount, call func() (T, error)) (value T, err error) {
	err = timelimit.ErrStuck
	if mount.Answers() {
		value, err = timelimit.Call(mount.Device, patience, call)
	}
	if errors.Is(err, timelimit.ErrStuck) {
		err = fmt.Errorf("the %s file system at %s %w", mount.Type, mount.Point, ErrNoAnswer)
	}
	return value, err
}

// IsFUSE reports whether the server is a process.
func (m *Mount) IsFUSE() bool {
	return strings.HasPrefix(m.Type, "fuse") || m.Type == "virtiofs"
}

type probe struct {
	sync.Mutex
	answered bool
	ended    time.Time
}

// probes has a probe for each device.
var probes sync.Map

// Answers is false for a FUSE server that is seen not to. Not even SIGKILL ends the wait for a request that such a
// server has taken, so a call that is left behind would keep rankscope from exiting. Another process asks first.
func (m *Mount) Answers() bool {
	if !m.IsFUSE() {
		return true
	}
	stored, _ := probes.LoadOrStore(m.Device, &probe{})
	last := stored.(*probe)
	last.Lock()
	defer last.Unlock()
	if time.Since(last.ended) > memory {
		_, err := timelimit.Call(m.Device, probePatience, m.askByProcess)
		last.answered = !errors.Is(err, timelimit.ErrStuck)
		last.ended = time.Now()
	}
	return last.answered
}

// askByProcess asks for the free space, which the kernel never caches. A failure is an answer too.
func (m *Mount) askByProcess() (struct{}, error) {
	// A folder of PATH may lie on that file system.
	command := exec.Command("/bin/sh", "-c", `exec stat -f "$0"`, m.root+m.Point)
	command.Env = []string{"PATH=/usr/bin:/bin"}
	if err := command.Start(); err != nil {
		return struct{}{}, err
	}
	end := time.AfterFunc(2*probePatience, func() { _ = command.Process.Kill() })
	defer end.Stop()
	return struct{}{}, command.Wait()
}
