package live

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/linux/remotefs"
	"github.com/rankscope/rankscope/pkg/target"
)

// readMemory fills a buffer, which must not be empty, with one system call.
func readMemory(tid int, buffer []byte, addr target.Address) error {
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	remote := unix.RemoteIovec{Base: uintptr(addr), Len: len(buffer)}
	n, err := unix.ProcessVMReadv(tid, []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0)
	if err != nil {
		return err
	}
	// The kernel stops without an error at the first page that is not mapped.
	if n < len(buffer) {
		return unix.EFAULT
	}
	return nil
}

// readSafely is readMemory, but never waits for good.
func (p *Process) readSafely(buffer []byte, addr target.Address) error {
	tid := p.livingThread
	size := len(buffer)
	mapping := p.remoteMappingIn(addr, size)
	needsServer := mapping != nil && !p.isResident(addr, size)
	if !needsServer && p.lockIsFree() {
		return readMemory(tid, buffer, addr)
	}

	readCopy := func() ([]byte, error) {
		own := make([]byte, size)
		return own, readMemory(tid, own, addr)
	}
	var content []byte
	var err error
	switch {
	case !needsServer:
		content, err = procfs.WithMemoryLock(tid, readCopy)
		p.hasGotLock = !errors.Is(err, procfs.ErrStuck)
	case p.mayFetch(mapping):
		content, err = remotefs.CallOn(mapping.mount, readCopy)
	default:
		err = linkmap.ErrNotResident
	}
	if errors.Is(err, remotefs.ErrNoAnswer) {
		err = linkmap.ErrNotResident
	}
	copy(buffer, content)
	return err
}

// lockIsFree reports whether the address space can be read without a time limit. A thread that has stopped holds no
// lock. The many reads that open a process rely on one that has just got the lock.
func (p *Process) lockIsFree() bool {
	const opening = 100 * time.Millisecond
	if p.heldThreads != nil {
		return p.holdsAll
	}
	return p.hasGotLock && time.Since(p.firstListed) < opening
}

func (p *Process) isResident(addr target.Address, size int) bool {
	tid := p.livingThread
	if p.lockIsFree() {
		return procfs.IsResident(tid, addr, size)
	}
	resident, _ := procfs.WithMemoryLock(tid, func() (bool, error) { return procfs.IsResident(tid, addr, size), nil })
	return resident
}

// mayFetch leaves alone a file on which a thread may hang. Of the files of data, only MPI's shared memory is ever
// needed, and that does not lie on FUSE.
func (p *Process) mayFetch(mapping *remoteMapping) bool {
	if !mapping.isModule {
		return p.holdsAll && !mapping.mount.IsFUSE()
	}
	return !slices.ContainsFunc(p.heldThreads, func(thread target.Thread) bool {
		return thread.KernelWait != nil && slices.Contains(thread.KernelWait.Files, mapping.file())
	})
}
