package openmp

import (
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// Unnamed is the name of the critical section that has none.
const Unnamed = "(unnamed)"

// unnamedMark stands for GOMP_critical_start's lock, which is no argument.
const unnamedMark = 1

// LockKind gives the kind of lock that a construct takes, or "".
func (c Construct) LockKind() ompd.LockKind {
	return map[Construct]ompd.LockKind{
		SetLock: ompd.SimpleLock, SetNestLock: ompd.NestLock, Critical: ompd.CriticalLock, Atomic: ompd.AtomicLock,
	}[c]
}

// VariableName names the static variable at an address, or gives "".
func VariableName(img *image.Image, address target.Address) string {
	symbol, ok := img.SymbolAt(address)
	if !ok || IsRuntime(symbol.Module) {
		return ""
	}
	if name, isCritical := strings.CutPrefix(symbol.Name, ".gomp_critical_user_"); isCritical {
		if name = strings.TrimSuffix(name, ".var"); name == "" {
			return Unnamed
		}
		return name
	}
	return stack.VariableName(symbol, address)
}

// markLocks keeps, as marks, the static locks that a function has taken and not released.
func (s *Stacks) markLocks(callee string, facts *amd64.Facts) {
	entry, releases := entryPoint(callee), false
	if strings.Contains(callee, "critical_end") || strings.Contains(callee, "_end_critical") || strings.Contains(callee, "critical_name_end") || strings.HasPrefix(callee, "omp_unset_") {
		taking := strings.NewReplacer("_end_critical", "_critical", "_name_end", "_name_start", "critical_end", "critical_start", "_unset_", "_set_")
		entry, releases = entryPoint(taking.Replace(callee)), true
	}
	if entry.Construct != Critical && entry.Construct != SetLock {
		return
	}
	mark, known := uint64(unnamedMark), true
	if entry.Argument >= 0 {
		mark, known = facts.Passed(amd64.Activation{Memory: s.Image}, entry.Argument, stack.Pointer)
	}
	switch {
	case releases:
		facts.Marks = slices.DeleteFunc(facts.Marks, func(held uint64) bool { return !known && held&serializedMark == 0 || held == mark })
	case known && !slices.Contains(facts.Marks, mark):
		facts.Marks = append(facts.Marks, mark)
	}
}

// unmarkReleased forgets the simple locks at a call of the application's own that may release one.
func (s *Stacks) unmarkReleased(callee image.Symbol, facts *amd64.Facts) {
	if len(facts.Marks) > 0 && s.mayRelease(callee) {
		facts.Marks = slices.DeleteFunc(facts.Marks, func(mark uint64) bool {
			symbol, _ := s.Image.SymbolAt(target.Address(mark))
			return mark != unnamedMark && mark&serializedMark == 0 && !strings.HasPrefix(symbol.Name, ".gomp_critical_user_")
		})
	}
}

func (s *Stacks) mayRelease(function image.Symbol) bool {
	if !s.calls(function.Module, "omp_unset_") {
		return false
	}
	if releases, known := s.releasing[function.Address]; known {
		return releases
	}
	s.releasing[function.Address] = false
	for inst := range amd64.Sweep(s.Image, function.Address, function.Size) {
		if inst.Op != x86asm.CALL && inst.Op != x86asm.JMP {
			continue
		}
		if callee, ok := stack.Destination(s.Image, inst); ok && (strings.HasPrefix(callee.Name, "omp_unset_") || s.mayRelease(callee)) {
			s.releasing[function.Address] = true
			break
		}
	}
	return s.releasing[function.Address]
}

// InferOwners gives each lock without a recorded owner the one thread, if there
// is just one, whose code lies between taking and releasing it.
func (s *Stacks) InferOwners(state *State, traces []stack.Trace) {
	if !slices.ContainsFunc(state.Locks, func(lock *ompd.Lock) bool { return lock.Owner == 0 }) {
		return
	}
	holders := map[uint64][]int{}
	for _, trace := range traces {
		for i := range trace.Frames {
			if frame := &trace.Frames[i]; s.calls(frame.Module, "GOMP_critical_", "__kmpc_critical", "omp_set_lock") {
				for _, mark := range s.Marks(frame) {
					holders[mark] = append(holders[mark], trace.Thread.ID)
				}
			}
		}
	}
	for _, lock := range state.Locks {
		candidates := holders[uint64(lock.Address)]
		if lock.Name == Unnamed {
			candidates = append(candidates, holders[unnamedMark]...)
		}
		if candidates = slices.Compact(candidates); lock.Owner == 0 && len(candidates) == 1 {
			lock.Owner, lock.OwnerInferred = candidates[0], true
		}
	}
}

// calls reports whether a module of the application imports any such function.
func (s *Stacks) calls(module *image.Module, prefixes ...string) bool {
	if module == nil || module == s.module {
		return false
	}
	file, err := module.File()
	return err == nil && file.Imports(prefixes...)
}
