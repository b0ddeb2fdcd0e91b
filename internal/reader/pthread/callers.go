package pthread

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// callers are the functions of the system's libraries through which a thread has come to where it is.
type callers struct {
	frames []stack.Frame
	// names are plain, and from the innermost out. They include functions that tail calls have erased.
	names []string
	// entry is the one that the program has called, or empty.
	entry string
}

// callersOf needs no names but those that the libraries export.
func (r *Reader) callersOf(frames []stack.Frame) callers {
	found := callers{frames: frames[:countSystemFrames(frames)]}
	for i := range found.frames {
		frame := &frames[i]
		found.add(frame.Symbol)
		if frame.Symbol == "" {
			found.add(r.slowPathOf(frame.Function))
		}
		if i+1 == len(frames) {
			break
		}
		callee, _ := callsite.Callee(r.process.Image, &frames[i+1])
		// Any other is the program's own function, which has left by a tail call.
		if callee.Module == nil || callee.Module == frame.Module {
			found.add(callee.Name)
		}
		if found.entry == "" && !frames[i+1].InSystemLibrary() && len(found.names) > 0 {
			found.entry = found.names[len(found.names)-1]
		}
	}
	return found
}

func (c *callers) add(symbol string) {
	if symbol != "" {
		c.names = append(c.names, plainName(symbol))
	}
}

// countSystemFrames counts the innermost frames that are not the program's. In a static program nothing marks the end
// of those, and the innermost function that is known decides.
func countSystemFrames(frames []stack.Frame) int {
	const mostInStaticProgram = 10
	for i := range frames {
		frame := &frames[i]
		mayBeLinkedIn := frame.Module != nil && frame.Module.IsStaticProgram() && i < mostInStaticProgram
		if frame.Signal || (!frame.InSystemLibrary() && !mayBeLinkedIn) {
			return i
		}
	}
	return len(frames)
}

// slowPathOf names the exported function that leaves for one without a name when it has to wait.
func (r *Reader) slowPathOf(function target.Address) string {
	if r.slowPaths != nil {
		return r.slowPaths[function]
	}
	r.slowPaths = map[target.Address]string{}
	library := threadLibrary(r.process.Image)
	if library == nil {
		return ""
	}
	for _, name := range []string{
		"sem_wait", "sem_timedwait", "pthread_once", "pthread_mutex_lock", "pthread_mutex_timedlock", "memalign",
	} {
		exported, _ := library.Lookup(name)
		for jump := range callsite.Exits(r.process.Image, exported.Code()) {
			r.slowPaths[jump.Destination] = name
		}
	}
	delete(r.slowPaths, 0)
	return r.slowPaths[function]
}

// kind is that of the innermost function that is known, or empty.
func (c *callers) kind() Kind {
	for _, name := range c.names {
		if known, ok := functionNamed(name); ok {
			return known.kind
		}
	}
	return noKind
}

// variantOf names the outermost function of a kind, unless that is the usual one.
func (c *callers) variantOf(kind Kind) string {
	for _, name := range slices.Backward(c.names) {
		known, _ := functionNamed(name)
		if known.kind == kind && known.call != "" {
			return known.call
		}
	}
	return ""
}

// first gives the innermost name that starts with any of some prefixes, or "".
func (c *callers) first(prefixes ...string) string {
	for _, name := range c.names {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return name
		}
	}
	return ""
}

// entryInC gives the function that the program has called, unless that is one of C++ or Fortran.
func (c *callers) entryInC() string {
	switch {
	case strings.HasPrefix(c.entry, "gfortran"):
		return "Fortran I/O"
	case strings.HasPrefix(c.entry, "Z"), strings.HasPrefix(c.entry, "lll_"):
		return ""
	default:
		return c.entry
	}
}
