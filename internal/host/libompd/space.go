package libompd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// AddressSpace is one process, for one goroutine at a time. It calls its debugger only on its caller's goroutine.
type AddressSpace struct {
	library *Library
	source  source
	// image and runtimes last until the process loads or drops a library.
	image    *image.Image
	runtimes []reader.OpenMP
	// last is the look that is being taken, or else the latest. It has no State until it is complete.
	last     look
	released bool
}

// look is all that was read of a process at one stop.
type look struct {
	*openmp.State
	// traces has every thread of the process, also those that are not OpenMP's.
	traces     []stack.Trace
	threadsErr error
}

// Open fails with [ErrIncompatible] if the process has no runtime that can be read. The extension may be nil.
func (l *Library) Open(host Host, extension Extension) (*AddressSpace, error) {
	space := &AddressSpace{library: l, source: sourceOf(host, extension)}
	now, err := space.present()
	if err != nil {
		return nil, err
	}
	if errors.Is(now.Err, ompd.ErrUnsupported) && len(now.Threads) == 0 {
		return nil, fmt.Errorf("%w: %w", ErrIncompatible, now.Err)
	}
	return space, nil
}

// Release makes the address space stale, with all its handles.
func (a *AddressSpace) Release() { *a = AddressSpace{released: true} }

// present gives a look at the process as it is now.
func (a *AddressSpace) present() (*look, error) {
	if a.released {
		return nil, ErrStaleHandle
	}
	if a.last.State != nil && !a.source.hasChanged() {
		return &a.last, nil
	}
	return &a.last, a.takeLook()
}

func (a *AddressSpace) takeLook() error {
	a.last = look{}
	if err := a.refresh(); err != nil {
		return err
	}
	if len(a.runtimes) == 0 {
		return fmt.Errorf("%w: %w", ErrIncompatible, a.whyNoRuntime())
	}
	threads, err := a.source.threads(a.image)
	a.last.threadsErr = err
	for _, thread := range threads {
		a.last.traces = append(a.last.traces, a.library.unwinder.Unwind(a.image, thread))
	}
	a.last.State = omp.ReadBusiest(a.runtimes)
	a.last.Fail(a.last.threadsErr)
	return nil
}

// refresh drops what was read, and finds the runtimes anew if the libraries have changed.
func (a *AddressSpace) refresh() error {
	process, err := a.source.begin()
	if err != nil {
		return err
	}
	if a.image != nil && !a.image.Outdated() {
		a.image.DropCache()
		for _, runtime := range a.runtimes {
			runtime.Refresh()
		}
		return nil
	}
	a.image, err = image.New(process, &a.library.files)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrIncompatible, err)
	}
	traces := func() ([]stack.Trace, error) { return a.last.traces, a.last.threadsErr }
	a.runtimes = omp.Find(reader.Process{Image: a.image, Layouts: &a.library.layouts, Traces: traces})
	return nil
}

func (a *AddressSpace) whyNoRuntime() error {
	if len(a.image.Modules()) == 0 {
		return errors.New("the debugger's symbol _r_debug does not lead to the libraries of the process")
	}
	for _, module := range a.image.Modules() {
		if err := module.OpenError(); err != nil {
			return fmt.Errorf("no OpenMP runtime is found, and %s cannot be used: %w", module.Path, err)
		}
	}
	return errors.New("the process has no OpenMP runtime")
}

// absent gives the error for a thread, region or task that was not found. meaning is what that implies if the whole
// runtime was read. If it was not, the thing may exist after all, and the error says why the reading failed.
func (l *look) absent(meaning error) error {
	if l.Err != nil {
		return fmt.Errorf("%s cannot be read whole: %w", l.Info.Implementation, l.Err)
	}
	return meaning
}

// Version is the runtime's value of _OPENMP.
func (a *AddressSpace) Version() (int64, error) {
	now, err := a.present()
	if err != nil {
		return 0, err
	}
	if now.Info.Version == 0 {
		return 0, ErrUnavailable
	}
	return int64(now.Info.Version), nil
}

// VersionString is the same in decimal.
func (a *AddressSpace) VersionString() (string, error) {
	version, err := a.Version()
	return strconv.FormatInt(version, 10), err
}

// DisplayVariables gives "name=value" for the process's OpenMP environment, and then for its own control variables.
// libomp's block for this is left out: it is written before the environment is read, and so holds only defaults.
func (a *AddressSpace) DisplayVariables() ([]string, error) {
	now, err := a.present()
	if err != nil {
		return nil, err
	}
	var pairs []string
	for _, setting := range slices.Concat(now.Environment, now.Settings) {
		isVariable := !strings.HasSuffix(setting.Name, "-list")
		if isVariable && !setting.Inferred {
			pairs = append(pairs, setting.Name+"="+setting.Value)
		}
	}
	return pairs, nil
}
