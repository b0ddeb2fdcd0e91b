package openmp

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/naming"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// Unnamed is the name of the critical section that has none.
const Unnamed = "(unnamed)"

// CriticalPrefix starts the name of the variable that a compiler makes for a critical section.
const CriticalPrefix = ".gomp_critical_user_"

// The dataflow analysis carries marks through a function. A lock that the function holds is marked by its address.
const (
	// unnamedMark stands for GOMP_critical_start's lock, which is no argument.
	unnamedMark = 1
	// serializedMark flags the source location of a region that a function runs
	// itself, as clang's code does when an "if" clause is false.
	serializedMark = 1 << 63
)

func isLockMark(mark uint64) bool { return mark&serializedMark == 0 }

func addMark(call *dataflow.Call, mark uint64) {
	if !slices.Contains(call.Marks, mark) {
		call.Marks = append(call.Marks, mark)
	}
}

// LockName names the static variable at an address, or gives "".
func LockName(img *image.Image, address target.Address) string {
	symbol, ok := img.SymbolAt(address)
	if !ok || IsRuntime(symbol.Module) {
		return ""
	}
	name, isCritical := strings.CutPrefix(symbol.Name, CriticalPrefix)
	if !isCritical {
		return naming.Variable(symbol, address)
	}
	name = strings.TrimSuffix(name, ".var")
	if name == "" {
		return Unnamed
	}
	return name
}

// markLocks keeps, as marks, the static locks that a function has taken and not released.
func markLocks(call *dataflow.Call) {
	if entry, unlocks := unlockPoint(call.Callee.Name); unlocks {
		released, known := lockMark(call, entry)
		call.Marks = slices.DeleteFunc(call.Marks, func(mark uint64) bool {
			// A lock that is not known may be any of them.
			return mark == released || !known && isLockMark(mark)
		})
		return
	}
	entry := entryPoint(call.Callee.Name)
	if entry.Construct != Critical && entry.Construct != SetLock {
		return
	}
	if taken, known := lockMark(call, entry); known {
		addMark(call, taken)
	}
}

func lockMark(call *dataflow.Call, entry Entry) (mark uint64, known bool) {
	if entry.Argument == noArgument {
		return unnamedMark, true
	}
	return call.StaticArgument(entry.Argument)
}

// unmarkUnlocked forgets the simple locks at a call of the application's own that may unset one.
func (s *Stacks) unmarkUnlocked(call *dataflow.Call) {
	if len(call.Marks) > 0 && s.mayUnlock(call.Callee) {
		call.Marks = slices.DeleteFunc(call.Marks, s.isSimpleLockMark)
	}
}

func (s *Stacks) isSimpleLockMark(mark uint64) bool {
	symbol, _ := s.image.SymbolAt(target.Address(mark))
	isCritical := mark == unnamedMark || strings.HasPrefix(symbol.Name, CriticalPrefix)
	return isLockMark(mark) && !isCritical
}

// mayUnlock reports whether a function of the application, or one that it calls, unsets a lock.
func (s *Stacks) mayUnlock(function image.Symbol) bool {
	const unset = "omp_unset_"
	if !s.applicationImports(function.Module, unset) {
		return false
	}
	if unlocks, known := s.unlockers[function.Address]; known {
		return unlocks
	}
	// This entry ends the search at a recursive call.
	s.unlockers[function.Address] = false
	for branch := range s.image.Analyser().Branches(function.Code()) {
		if branch.Kind == arch.ConditionalJump {
			continue
		}
		callee, ok := callsite.Destination(s.image, branch)
		if ok && (strings.HasPrefix(callee.Name, unset) || s.mayUnlock(callee)) {
			s.unlockers[function.Address] = true
			return true
		}
	}
	return false
}

// InferOwners gives each lock without a recorded owner the one thread, if there
// is just one, whose code lies between taking and releasing it.
//
// Evidence: every path through a running function to its present call takes the lock and does not release it.
func (s *Stacks) InferOwners(state *State, traces []stack.Trace) {
	lacksOwner := func(lock *ompd.Lock) bool { return lock.Owner == 0 }
	if !slices.ContainsFunc(state.Locks, lacksOwner) {
		return
	}
	holders := s.holdersByMark(traces)
	for _, lock := range state.Locks {
		candidates := holders[uint64(lock.Address)]
		if lock.Name == Unnamed {
			candidates = slices.Concat(candidates, holders[unnamedMark])
		}
		candidates = slices.Compact(candidates)
		if lacksOwner(lock) && len(candidates) == 1 {
			lock.Owner = candidates[0]
			lock.OwnerInferred = true
		}
	}
	s.inferOwnersFromUnsets(state, traces)
}

// holdersByMark lists a thread once for each of its frames that has a mark.
func (s *Stacks) holdersByMark(traces []stack.Trace) map[uint64][]int {
	holders := map[uint64][]int{}
	for _, trace := range traces {
		for i := range trace.Frames {
			frame := &trace.Frames[i]
			if !s.mayCall(frame, "GOMP_critical_", "__kmpc_critical", "omp_set_lock") {
				continue
			}
			if s.isUnlocking(frame) {
				continue
			}
			for _, mark := range s.analysis.Marks(frame) {
				holders[mark] = append(holders[mark], trace.Thread.ID)
			}
		}
	}
	return holders
}

// isUnlocking reports a frame whose lock may be free already, while a tool or a wrapper keeps it in the call.
func (s *Stacks) isUnlocking(frame *stack.Frame) bool {
	callee, _ := callsite.Callee(s.image, frame)
	_, unlocks := unlockPoint(callee.Name)
	return unlocks
}
