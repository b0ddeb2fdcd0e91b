package openmp

// A program or a library that links libgomp.a or libomp.a shares a module with the runtime. Only the names of its
// functions tell the two apart, and one that is not known to be the runtime's counts as the application's.

import (
	"regexp"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// InRuntime reports whether a frame runs the code of an OpenMP runtime.
func InRuntime(frame *stack.Frame) bool {
	return IsRuntime(frame.Module) || isLinkedFunction(frame.Module, frame.Symbol)
}

// LinksRuntime reports whether a module has either runtime beside code of its own.
func LinksRuntime(module *image.Module) bool { return LinksLibgomp(module) || LinksLibomp(module) }

func isLinkedFunction(module *image.Module, name string) bool {
	return isLibgompFunction(name) && LinksLibgomp(module) || isLibompFunction(name) && LinksLibomp(module)
}

// LinksLibomp reports whether a module is a program that has libomp.a linked in, and has its symbols.
func LinksLibomp(module *image.Module) bool {
	if module == nil || !module.IsExecutable() {
		return false
	}
	_, defined := module.Lookup("__kmp_threads")
	return defined
}

// LinksLibgomp reports whether a module has libgomp beside code of its own, and the names to tell them apart.
func LinksLibgomp(module *image.Module) bool {
	if module == nil || IsRuntime(module) {
		return false
	}
	_, defined := module.Lookup("gomp_thread_start")
	return defined
}

// passesOnLibgomp recognises a library that exports the functions of libgomp.a. Those have no versions.
func passesOnLibgomp(library *image.Module) bool {
	if library.NameHasPrefix("libgomp") || !library.Exports("acc_get_num_devices") {
		return false
	}
	file, err := library.File()
	return err == nil && !file.HasVersion("GOMP_1.0")
}

// lockRoutine matches the two routines that wait for a lock, in C and in Fortran. A symbol's version or the suffix of a
// compiler's clone may follow.
var lockRoutine = regexp.MustCompile(`^omp_set_(nest_)?lock_?($|@|\.(cold|part|isra|constprop|localalias))`)

// isLibgompFunction knows every function in which libgomp waits or calls the application. It leaves out some helpers.
func isLibgompFunction(name string) bool {
	if hasAnyPrefix(name, "omp_set_lock", "omp_set_nest_lock") {
		// A thread in one of these counts as waiting. Programs give their own wrappers names that start the same way.
		return lockRoutine.MatchString(name)
	}
	isOutlined := strings.Contains(name, "._omp_") || strings.Contains(name, ".omp_")
	return !isOutlined && hasAnyPrefix(name, "GOMP_", "gomp_",
		"omp_get_", "omp_set_", "omp_unset_", "omp_test_", "omp_init_", "omp_destroy_", "omp_in_", "omp_fulfill_event")
}

// libompInCPlusPlus matches the mangled names of libomp's functions, and of the methods of its flags and barriers.
var libompInCPlusPlus = regexp.MustCompile(`^_Z(L|NK?)?\d+(__kmp|__GOMP_|__ompt_|kmp_flag|distributedBarrier)`)

// isLibompFunction knows the names of libomp's functions. They include libgomp's, since it also serves GCC's code.
func isLibompFunction(name string) bool {
	return isLibgompFunction(name) || hasAnyPrefix(name, "__kmp", "___kmp", "__ompt_") ||
		strings.HasPrefix(name, "_Z") && libompInCPlusPlus.MatchString(name)
}

// Owns reports whether a frame runs this runtime's code.
func (s *Stacks) Owns(frame *stack.Frame) bool { return s.ownsFunction(frame.Module, frame.Symbol) }

func (s *Stacks) ownsFunction(module *image.Module, name string) bool {
	return module == s.runtime && (!s.linkedIn || isLinkedFunction(module, name))
}

// OwnsCodeAt reports whether an address lies in this runtime's code.
func (s *Stacks) OwnsCodeAt(address target.Address) bool {
	if !s.linkedIn {
		return s.image.ModuleAt(address) == s.runtime
	}
	function, _ := s.image.SymbolAt(address)
	return s.ownsFunction(function.Module, function.Name)
}

// isStub recognises an entry of the PLT of a program that has the runtime linked in. The runtime calls the C library
// through those, and no symbol covers them.
func (s *Stacks) isStub(code target.Address) bool {
	if !s.linkedIn || s.image.ModuleAt(code) != s.runtime {
		return false
	}
	_, hasName := s.image.SymbolAt(code)
	_, jumpsOn := s.image.Analyser().StubSlot(code)
	return jumpsOn && !hasName
}

// OwnsVariableAt reports whether an address is that of one of libomp's own static variables.
func (s *Stacks) OwnsVariableAt(address target.Address) bool {
	if s.image.ModuleAt(address) != s.runtime {
		return false
	}
	variable, _ := s.image.SymbolAt(address)
	return !s.linkedIn || isLibompFunction(variable.Name) || strings.Contains(variable.Name, "hidden_helper")
}

// linksIn reports whether the module that holds the runtime has a function with a prefix. Such a module imports none of
// the runtime's, so this is the only sign that it calls one. It can be true without a call, because the linker takes
// whole object files.
func (s *Stacks) linksIn(prefix string) bool {
	if linked, known := s.linked[prefix]; known {
		return linked
	}
	file, err := s.runtime.File()
	if err != nil {
		return true
	}
	s.linked[prefix] = false
	for range file.WithPrefix(prefix) {
		s.linked[prefix] = true
		break
	}
	return s.linked[prefix]
}
