// Package ucx reads the tag matching of UCX's workers, for any MPI on top of it. A [Worker] is a
// [transport.Matcher]. What a tag word means is that MPI's business.
//
// UCX keeps pending receives in queues (receives.go) and unexpected messages in a list (messages.go). Sends
// (sends.go) and receives that have matched are in neither, and are found in the pool of requests (pool.go).
package ucx

import (
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "ucx"

const (
	word = reader.PointerSize
	// maxItems bounds every length that is read from the target.
	maxItems = 1 << 24
	// maxBytes is more than any buffer holds.
	maxBytes = 1 << 56
)

// ErrNotLoaded says that the process does not have UCX.
var ErrNotLoaded = errors.New("the process has not loaded UCX")

// Library is one process's libucp.
type Library struct {
	reader.Process
	fields   *fields
	resolved resolve.Resolved
}

// Load finds libucp and its layout. Any error but [ErrNotLoaded] wraps [mpi.ErrUnsupported].
func Load(process reader.Process) (*Library, error) {
	symbol, loaded := process.Lookup("ucp_tag_recv_nb")
	if !loaded {
		return nil, ErrNotLoaded
	}
	module := symbol.Module
	if err := checkFile(module); err != nil {
		return nil, fmt.Errorf("%w: UCX is read with the help of its file, and %w", mpi.ErrUnsupported, err)
	}
	derived := process.Layouts.Derive(Name, module, func() map[string]layout.Entry {
		return derive(observe(process.Image, module)).Entries
	})
	// UCX has no predefined object to test a layout on. So a layout must agree with what the library's code shows,
	// and all else is checked as it is read.
	bound := resolve.Bind(process.Layouts, resolve.Need{
		Runtime:           Name,
		Declarations:      declarations(),
		Modules:           []*image.Module{module},
		Derived:           derived,
		DerivedIsExact:    true,
		MeasuredIsCertain: true,
	}, bindFields)
	if bound.Err != nil {
		return nil, fmt.Errorf("%w: no layout fits this build of UCX (%w)", mpi.ErrUnsupported, bound.Err)
	}
	return &Library{Process: process, fields: bound.Fields, resolved: bound.Resolved}, nil
}

func checkFile(module *image.Module) error {
	if module == nil {
		return errors.New("the debugger tells neither the process's libraries nor the symbol _r_debug")
	}
	if _, err := module.File(); err != nil {
		return fmt.Errorf("%s cannot be used: %w", module.Path, err)
	}
	return nil
}
