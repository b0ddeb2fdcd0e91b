package testjob

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

// machine is held while any job of this process runs. Blocked ranks spin, so
// test packages, which go test runs side by side, take turns.
var machine struct {
	sync.Mutex
	holders int
	lock    *os.File
}

// HoldMachine waits until no other process of this user runs a test job, and keeps them out until the test ends.
func HoldMachine(t testing.TB) {
	machine.Lock()
	defer machine.Unlock()
	if machine.holders == 0 {
		path := filepath.Join(os.TempDir(), fmt.Sprintf("rankscope-test-%d.lock", os.Getuid()))
		lock, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
		check(t, err)
		check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
		machine.lock = lock
	}
	machine.holders++
	t.Cleanup(releaseMachine)
}

func releaseMachine() {
	machine.Lock()
	defer machine.Unlock()
	machine.holders--
	if machine.holders == 0 {
		_ = machine.lock.Close()
	}
}
