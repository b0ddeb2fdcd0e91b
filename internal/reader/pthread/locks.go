package pthread

// This file reads the locks that the C and Fortran libraries keep for themselves.

import (
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// contended is the value of a lock of glibc's for which a thread waits.
const contended = 2

// onceOrInternalLock takes the kind that the callers suggest. The function that pthread_once runs may take any lock.
func (r *Reader) onceOrInternalLock(s *sleeper, kind Kind) *Wait {
	const initializing = 1
	switch {
	case !s.Plain || !s.Private:
		return nil
	case kind == Once && s.Expected&initializing != 0:
		wait := s.waitOn(kind, s.Word)
		wait.Thread = r.runnerOfOnce(s.Word)
		wait.Inferred = wait.Thread != 0
		return wait
	case s.Expected != contended:
		return nil
	}
	if wait := r.streamLock(s); wait != nil {
		return wait
	}
	if kind != HeapLock {
		return &Wait{Kind: LibraryLock, Object: s.Word, Call: s.callers.entryInC()}
	}
	wait := s.waitOn(kind, s.Word)
	if r.interruptedHeap(s.trace.Frames) {
		// The heap has several locks, and the call that was broken into may hold another.
		wait.Thread = s.trace.Thread.ID
		wait.Inferred = true
	}
	return wait
}

// interruptedHeap reports whether a thread runs a signal handler that has broken into a function of the heap.
func (r *Reader) interruptedHeap(frames []stack.Frame) bool {
	for i := range frames {
		if !frames[i].Signal {
			continue
		}
		if interrupted := r.callersOf(frames[i+1:]); interrupted.kind() == HeapLock {
			return true
		}
	}
	return false
}

// streamLock reads the lock of a FILE: a word, a count and the owner's pthread_t. It gives nil for any other lock.
func (r *Reader) streamLock(s *sleeper) *Wait {
	name := r.streamWithLock(s.Word)
	if name == "" {
		return nil
	}
	wait := &Wait{Kind: StreamLock, Object: s.Word, Name: name, Call: s.callers.entryInC()}
	owner, _ := r.process.Word(s.Word.Add(2 * intSize))
	all, _ := r.process.Traces()
	for _, other := range all {
		if owner != 0 && other.Pthread == target.Address(owner) {
			wait.Thread = other.Thread.ID
		}
	}
	return wait
}

// streamWithLock names the open FILE that has a lock, or gives "".
func (r *Reader) streamWithLock(lock target.Address) string {
	// The offsets are those of bits/types/struct_FILE.h, which programs have compiled in.
	const (
		chainOffset      = 104
		descriptorOffset = 112
		lockOffset       = 136
		mostStreams      = 1024
	)
	head, _ := r.process.Lookup("_IO_list_all")
	link := head.Address
	for range mostStreams {
		stream, err := r.process.Word(link)
		if err != nil || stream == 0 {
			break
		}
		file := target.Address(stream)
		if its, _ := r.process.Word(file.Add(lockOffset)); target.Address(its) == lock {
			descriptor, _ := arch.Load(r.process.Image, file.Add(descriptorOffset), intSize)
			return streamName(int32(descriptor))
		}
		link = file.Add(chainOffset)
	}
	return ""
}

func streamName(descriptor int32) string {
	standard := []string{"stdin", "stdout", "stderr"}
	switch {
	case descriptor < 0:
		return "a stream"
	case int(descriptor) < len(standard):
		return standard[descriptor]
	default:
		return "the stream on descriptor " + strconv.Itoa(int(descriptor))
	}
}

// recogniseLibraryMutex gives its kind to the wait for a mutex that is the dynamic loader's or libgfortran's.
func (r *Reader) recogniseLibraryMutex(s *sleeper, wait *Wait) {
	module := r.process.ModuleAt(wait.Object)
	symbol, _ := r.process.SymbolAt(wait.Object)
	isLoader := module != nil && module.NameHasPrefix("ld-linux", "ld-2")
	switch {
	case isLoader, symbol.Name == "_dl_load_lock", symbol.Name == "_dl_load_write_lock":
		wait.Kind = LoaderLock
		wait.Call = s.callers.entryInC()
	case !s.wasCalledByGfortran():
	case module != nil:
		// A unit lies on the heap, so this one guards the list of them, or something else.
		wait.Kind = LibraryLock
		wait.Call = "Fortran I/O"
	default:
		wait.Kind = FortranUnit
		wait.Name = r.unitNumber(s, wait.Object)
	}
}

// lockTaker gives the frame that has called pthread_mutex_lock, or nil.
func (s *sleeper) lockTaker() *stack.Frame {
	frames := s.trace.Frames
	i := slices.IndexFunc(s.callers.frames, func(frame stack.Frame) bool {
		known, _ := functionNamed(plainName(frame.Symbol))
		return known.kind == Mutex
	})
	if i < 0 || i+1 == len(frames) {
		return nil
	}
	return &frames[i+1]
}

func (s *sleeper) wasCalledByGfortran() bool {
	taker := s.lockTaker()
	if taker == nil || taker.Module == nil {
		return false
	}
	isLinkedIn := taker.Symbol == "get_gfc_unit" || taker.Symbol == "_gfortrani_find_file"
	return isLinkedIn || taker.Module.NameHasPrefix("libgfortran")
}

// unitNumber finds the unit around a mutex among the pointers of the function that wants it. A unit starts with its
// number. It gives "" unless there is just one such pointer.
func (r *Reader) unitNumber(s *sleeper, mutex target.Address) string {
	// The mutex's place differs between releases.
	const nearest, farthest = 128, 400
	var units []target.Address
	for pointer := range s.lockTaker().CalleeSaved(r.process.Image) {
		unit := target.Address(pointer)
		isAround := unit.Add(nearest) <= mutex && mutex <= unit.Add(farthest)
		if isAround && !slices.Contains(units, unit) {
			units = append(units, unit)
		}
	}
	if len(units) != 1 {
		return ""
	}
	number, readable := arch.Load(r.process.Image, units[0], intSize)
	if !readable {
		return ""
	}
	return strconv.Itoa(int(int32(number)))
}
