package live

// This file deals with threads that sleep in the kernel, and do not stop.

import (
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/linux/remotefs"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// setAside takes out the threads that must not be asked to stop, and describes them.
//
// The kernel passes that request on to a FUSE server, which may then fail the program's call with EINTR.
func (p *Process) setAside(threads []target.Thread) (toStop, aside []target.Thread) {
	if slices.ContainsFunc(threads, p.hangsInExec) {
		for i := range threads {
			p.describeStuck(&threads[i])
		}
		return nil, threads
	}
	for _, thread := range threads {
		// A thread that wakes all the time would never be read at rest.
		if p.mayReachFUSE(thread) && !p.restless[thread.ID] {
			p.describeStuck(&thread)
		}
		if thread.KernelWait != nil {
			aside = append(aside, thread)
		} else {
			toStop = append(toStop, thread)
		}
	}
	return toStop, aside
}

// mayReachFUSE reports a thread that waits for a FUSE server, or may make a request of one before its call returns.
//
// A thread in state D may be in line for a file behind one that waits for the server. It cannot stop, so the
// request to stop would stay with it until its own turn, and interrupt its call then.
func (p *Process) mayReachFUSE(thread target.Thread) bool {
	switch thread.Activity {
	case target.Sleeping:
		return awaitsFUSE(thread.Channel)
	case target.InIO:
		mounts := remotefs.Mounts(p.livingThread)
		return slices.ContainsFunc(mounts, func(mount remotefs.Mount) bool { return mount.IsFUSE() })
	default:
		return false
	}
}

// awaitsFUSE tells a client of FUSE from a server, which sleeps in fuse_dev_do_read.
func awaitsFUSE(channel string) bool {
	isClient := strings.Contains(channel, "fuse_") && !strings.Contains(channel, "fuse_dev")
	return isClient || channel == "request_wait_answer"
}

// describeStuck leaves alone a thread that runs.
func (p *Process) describeStuck(thread *target.Thread) {
	wait := procfs.KernelWait(p.pid, thread.ID)
	if wait == nil {
		return
	}
	wait.ThreadPointer = p.threadPointerOf(thread.ID)
	if !wait.InSyscall {
		wait.Files = p.faultingFiles(wait.PC)
	}
	thread.KernelWait = wait
	thread.Channel = wait.Channel
	thread.Activity = target.InIO
}

// threadPointerOf finds a thread's own storage by its list of robust mutexes, whose head glibc keeps there and tells
// the kernel of. It gives 0 unless that storage has the thread's id.
func (p *Process) threadPointerOf(tid int) target.Address {
	var head, size uintptr
	_, _, errno := unix.Syscall(unix.SYS_GET_ROBUST_LIST,
		uintptr(tid), uintptr(unsafe.Pointer(&head)), uintptr(unsafe.Pointer(&size)))
	if errno != 0 {
		return 0
	}
	// In a struct pthread the head follows the id and a pointer.
	const idSize, idToHead = 4, 2 * arch.WordSize
	idAddress := target.Address(head) - idToHead
	id, readable := arch.Load(p, idAddress, idSize)
	if !readable || id != uint64(tid) {
		return 0
	}
	if p.pthreadOffset == nil {
		p.pthreadOffset = p.findPthreadOffset()
	}
	if p.pthreadOffset == nil {
		return 0
	}
	return idAddress.Add(-p.processor.PthreadIDOffset() - *p.pthreadOffset)
}

// findPthreadOffset gives the distance from a thread pointer to its struct pthread, or nil. Only some processors need
// the process's C library for that.
func (p *Process) findPthreadOffset() *int64 {
	files := &image.Files{}
	defer func() { _ = files.Close() }()
	offset, found := p.processor.Analyser(p).PthreadOffset(func(name string) arch.Code {
		img, err := image.New(p, files)
		if err != nil {
			return arch.Code{}
		}
		symbol, _ := img.Lookup(name)
		return symbol.Code()
	})
	if !found {
		return nil
	}
	return &offset
}

// noteRestless takes the threads that were set aside during a stop, once that has ended.
func (p *Process) noteRestless(aside []target.Thread) {
	p.restless = map[int]bool{}
	for _, thread := range aside {
		if p.hasRun(thread) {
			p.restless[thread.ID] = true
		}
	}
}

// hasRun reports whether a thread has had the processor since it was observed.
func (p *Process) hasRun(thread target.Thread) bool {
	now, alive := p.observe(thread.ID)
	return !alive || now.Activity == target.Runnable || now.CPUTime != thread.CPUTime
}

// faultingFiles gives those for which a page fault at an instruction may wait. The kernel does not tell the address.
func (p *Process) faultingFiles(pc target.Address) []target.MappedFile {
	// The file may have been mapped since the modules were listed.
	_, _ = p.listModules()
	if code := p.remoteMappingIn(pc, 1); code != nil && !p.isResident(pc, 1) {
		return []target.MappedFile{code.file()}
	}
	data := p.remoteFiles(func(mapping *remoteMapping) bool { return !mapping.isModule })
	if len(data) > 0 {
		return data
	}
	return p.remoteFiles(func(mapping *remoteMapping) bool { return !mapping.mount.Answers() })
}

func (p *Process) remoteFiles(wanted func(*remoteMapping) bool) []target.MappedFile {
	var files []target.MappedFile
	for i := range p.remote {
		if mapping := &p.remote[i]; wanted(mapping) && !slices.Contains(files, mapping.file()) {
			files = append(files, mapping.file())
		}
	}
	return files
}

// hangsInExec reports whether a thread stays in an exec. That holds a lock for which every PTRACE_SEIZE would wait.
func (p *Process) hangsInExec(thread target.Thread) bool {
	if thread.Activity != target.InIO && !awaitsFUSE(thread.Channel) {
		return false
	}
	wait := procfs.KernelWait(p.pid, thread.ID)
	if wait == nil || !wait.InSyscall || wait.Syscall != unix.SYS_EXECVE && wait.Syscall != unix.SYS_EXECVEAT {
		return false
	}
	if p.execSeenAt != thread.CPUTime {
		// A sound exec also sleeps, until the other threads have ended.
		time.Sleep(5 * usualStop)
	}
	p.execSeenAt = thread.CPUTime
	return !p.hasRun(thread)
}
