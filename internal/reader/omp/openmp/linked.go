package openmp

// A program or a library that links libgomp.a shares a module with the runtime. Only the names of its functions tell
// the two apart, and one that is not known to be the runtime's counts as the application's.

import (
	"strings"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// InRuntime reports whether a frame runs the code of an OpenMP runtime.
func InRuntime(frame *stack.Frame) bool {
	return IsRuntime(frame.Module) || isLibgompFunction(frame.Symbol) && LinksLibgomp(frame.Module)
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

// isLibgompFunction knows every function in which libgomp waits or calls the application. It leaves out some helpers.
func isLibgompFunction(name string) bool {
	isOutlined := strings.Contains(name, "._omp_")
	return !isOutlined && hasAnyPrefix(name, "GOMP_", "gomp_",
		"omp_get_", "omp_set_", "omp_unset_", "omp_test_", "omp_init_", "omp_destroy_", "omp_in_", "omp_fulfill_event")
}

// Owns reports whether a frame runs this runtime's code.
func (s *Stacks) Owns(frame *stack.Frame) bool { return s.ownsFunction(frame.Module, frame.Symbol) }

func (s *Stacks) ownsFunction(module *image.Module, name string) bool {
	return module == s.runtime && (!s.linkedIn || isLibgompFunction(name))
}

func (s *Stacks) ownsCodeAt(address target.Address) bool {
	if !s.linkedIn {
		return s.image.ModuleAt(address) == s.runtime
	}
	function, _ := s.image.SymbolAt(address)
	return s.ownsFunction(function.Module, function.Name)
}

// linksIn stands in for the imports of the module that holds the runtime. It may also hold for a function that the
// linker has only taken along with another.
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
