package inspect

// This file finds what could run the program's code while all its threads sleep: signal handlers, timers and callbacks.

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/python"
)

// interruptions is what the files of a process say.
type interruptions struct {
	// installsHandlers leaves out an interpreter, which may install one for any script.
	installsHandlers bool
	hasInterpreter   bool
	setsTimers       bool
	sendsSignals     bool
	isCalledBack     bool
	// runtimeSignals are those that the runtimes are known to catch for themselves.
	runtimeSignals linuxabi.SignalSet
}

// glibcSignals are the two after the last standard signal, which glibc keeps for itself.
const glibcSignals linuxabi.SignalSet = 0b11 << 31

// handlerInstallers are the functions by which a program catches a signal.
var handlerInstallers = []string{
	"sigaction", "signal", "sigset", "bsd_signal", "sysv_signal", "__sysv_signal", "ssignal",
	"_gfortran_signal_sub", "_gfortran_signal_func", "PetscPushSignalHandler",
}

// runtimeHandlers has the libraries whose handlers print a message, end the process or note a peer's death.
var runtimeHandlers = []struct {
	libraries []string
	signals   []string
}{
	{[]string{"libucs."}, []string{"HUP"}},
	{[]string{"libmpich.", "libmpi.so.12"}, []string{"USR1"}},
	{[]string{"libpsm", "libinfinipath"}, []string{"INT", "TERM"}},
	{[]string{"libifcore"}, []string{"INT", "QUIT", "TERM"}},
	{[]string{"libpetsc"}, []string{"HUP", "QUIT", "TERM", "URG"}},
}

func (s *sample) hasSleeperOutsideMPI() bool {
	for i, trace := range s.stacks {
		state := &s.threads[i]
		if !state.helper && len(state.call.Frames) == 0 && trace.Syscall.Kind != arch.NoSyscall {
			return true
		}
	}
	return false
}

// addInterruptions needs the process's threads.
//
// Evidence, where it records no handler: the kernel lists none for a signal that can come while the threads sleep, or
// only those of a runtime, and no module of the program imports a function to replace them.
// A core has only the imports.
func (s *sample) addInterruptions() {
	found := image.SharedOrFound(s.image, findInterruptions)
	abilities := &s.result.Abilities
	abilities.HandlesSignals = found.installsHandlers || (found.hasInterpreter && s.scriptMayHandleSignals())
	abilities.SetsTimers = found.setsTimers
	abilities.IsCalledBack = found.isCalledBack
	if !s.runsHere() {
		return
	}
	thread := s.stacks[0].Thread.ID
	if caught, known := procfs.CaughtSignals(thread); known {
		handled := found.handledAmong(caught)
		s.compiledSignals = handled &^ found.runtimeSignals &^ s.signalsOfScript()
		s.handledSignals = handled | caught&found.sentTo(thread) | s.signalsOfScript()
		if s.waitsInCatchingExtension() {
			s.handledSignals |= caught & linuxabi.SignalsNamed("INT")
		}
		abilities.HandlesSignals = s.handledSignals != 0
	}
	abilities.SetsTimers = found.setsTimers || procfs.HasTimers(thread)
}

// mayHideCompiledHandler reports a core, which does not list its handlers, of a program that is able to install one.
func (s *sample) mayHideCompiledHandler() bool {
	return !s.runsHere() && image.SharedOrFound(s.image, findInterruptions).installsHandlers
}

// sentTo gives the signals that the program may send to itself on purpose, even if they usually tell of a fault.
func (found interruptions) sentTo(thread int) linuxabi.SignalSet {
	if !found.installsHandlers {
		return 0
	}
	if found.sendsSignals && procfs.HasChildren(thread) {
		return ^glibcSignals
	}
	return procfs.TimerSignals(thread) &^ glibcSignals
}

// handledAmong picks the caught signals that may run a handler of the program's while its threads sleep.
func (found interruptions) handledAmong(caught linuxabi.SignalSet) linuxabi.SignalSet {
	// gfortran catches these to print a backtrace. Few other programs catch them all.
	backtrace := linuxabi.SignalsNamed("QUIT", "ILL", "ABRT", "FPE", "SEGV", "BUS", "SYS", "TRAP", "XCPU", "XFSZ")
	if caught&backtrace == backtrace {
		caught &^= backtrace
	}
	// These come from what a thread does.
	caught &^= linuxabi.SignalsNamed("ILL", "TRAP", "ABRT", "BUS", "FPE", "SEGV", "PIPE", "XFSZ", "SYS") | glibcSignals
	if found.hasInterpreter {
		caught &^= linuxabi.SignalsNamed("INT")
	}
	if !found.installsHandlers {
		caught &^= found.runtimeSignals
	}
	return caught
}

func findInterruptions(img *image.Image) interruptions {
	var found interruptions
	for _, module := range img.Modules() {
		found.runtimeSignals |= signalsOfRuntime(module)
		found.hasInterpreter = found.hasInterpreter || isInterpreter(module)
	}
	own := findOwnModules(img, func(module *image.Module) bool {
		return signalsOfRuntime(module) != 0 || isInterpreter(module)
	})
	found.installsHandlers = own.canCall(handlerInstallers...)
	found.sendsSignals = bool(findKilling(img))
	found.setsTimers = found.hasInterpreter || own.canCall("alarm", "ualarm", "setitimer", "timer_create",
		"_gfortran_alarm_sub_i4", "_gfortran_alarm_sub_int_i4")
	found.isCalledBack = isCalledBack(img, own)
	return found
}

// waitsInCatchingExtension reports whether a thread waits in compiled code that Python has called, and that may have
// put a handler of its own in the place of Python's for SIGINT.
func (s *sample) waitsInCatchingExtension() bool {
	for i, trace := range s.stacks {
		state := &s.threads[i]
		if state.wait == nil || len(state.script.Frames) == 0 {
			continue
		}
		if slices.ContainsFunc(trace.Frames[:state.script.Host], mayCatchSignals) {
			return true
		}
	}
	return false
}

func mayCatchSignals(frame stack.Frame) bool {
	module := frame.Module
	if module == nil || !isApplication(&frame) || python.IsMachinery(module) || signalsOfRuntime(module) != 0 {
		return false
	}
	file, err := module.File()
	return err == nil && file.Needs(handlerInstallers...)
}

// isCalledBack reports whether a helper, a thread that waits in MPI, or the kernel could act for the program.
func isCalledBack(img *image.Image, own *ownModules) bool {
	// An operator of a nonblocking reduction runs in whichever call makes progress.
	reducesInBackground := own.canCall(inEachSpelling("MPI_Op_create")...) && own.canCall(inEachSpelling(
		"MPI_Ireduce", "MPI_Iallreduce", "MPI_Ireduce_scatter", "MPI_Ireduce_scatter_block", "MPI_Iscan", "MPI_Iexscan",
		"MPI_Reduce_init", "MPI_Allreduce_init", "MPI_Reduce_scatter_init", "MPI_Reduce_scatter_block_init",
		"MPI_Scan_init", "MPI_Exscan_init")...)
	// A process from clone can share the memory. A static program always has that function, to start threads with.
	isStatic := len(img.Modules()) > 0 && img.Modules()[0].IsStaticProgram()
	sharesMemory := !isStatic && own.canCall("clone")
	return reducesInBackground || sharesMemory || own.canCall(
		"MPIX_Grequest_start", "MPIX_Grequest_class_create", "MPI_T_event_register_callback",
		"MPIX_Async_start", "MPIX_Continue", "MPIX_Continueall", "opal_progress_register",
		"PMIx_Init", "PMIx_tool_init", "PMIx_Register_event_handler", "PMIx_Fence_nb", "PMIx_Get_nb",
		"ucp_init_version", "ucs_async_add_timer", "ucs_async_set_event_handler",
		"io_uring_queue_init", "io_uring_queue_init_params")
}

// inEachSpelling adds the large-count and Fortran names to those of some MPI calls.
func inEachSpelling(calls ...string) []string {
	var names []string
	for _, call := range calls {
		fortran := strings.ToLower(call)
		names = append(names, call, call+"_c", fortran+"_", fortran+"_f08_", fortran+"_f08ts_")
	}
	return names
}

func signalsOfRuntime(module *image.Module) linuxabi.SignalSet {
	for _, runtime := range runtimeHandlers {
		if !module.IsExecutable() && module.NameHasPrefix(runtime.libraries...) {
			return linuxabi.SignalsNamed(runtime.signals...)
		}
	}
	return 0
}

// signalNames gives "SIGUSR1 or SIGALRM", with a few names at most.
func signalNames(signals linuxabi.SignalSet) string {
	const most = 3
	names := signals.Names()
	if len(names) > most {
		names = append(names[:most], "others")
	}
	return strings.Join(names, " or ")
}
