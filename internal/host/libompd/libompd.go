// Package libompd is the library side of OpenMP's OMPD interface, without the C around it.
//
// The readers take all of a runtime at once, in a look, and their ids last only as long as that. A handle outlives
// many stops, so it names its thread, region or task by what stays the same, and finds that again in the present look.
//
// host.go has what a debugger supplies, and space.go decides when to look again, if need be by journal.go. Each other
// file has one group of the interface's functions.
package libompd

import (
	"errors"
	"slices"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
)

// APIVersion is that of OpenMP 5.0, for which debuggers ask.
const APIVersion = 201811

// SupportsVersion reports whether a version is that of OpenMP 5.0, 5.1 or 5.2. The later ones only add functions.
func SupportsVersion(version int64) bool {
	return slices.Contains([]int64{APIVersion, 202011, 202111}, version)
}

// Each of these errors stands for the return code of its name. Any other error is ompd_rc_error.
var (
	ErrUnavailable  = errors.New("the runtime does not keep it")
	ErrStaleHandle  = errors.New("the handle names nothing that exists")
	ErrBadInput     = errors.New("an argument is not valid")
	ErrUnsupported  = errors.New("it is not supported")
	ErrIncompatible = errors.New("incompatible")
	// ErrIncomplete comes with the first value of a list.
	ErrIncomplete = errors.New("the value is a list")
)

// Library parses each file once, for all address spaces.
type Library struct {
	files    image.Files
	unwinder stack.Unwinder
	layouts  resolve.Sources
}

// New returns a Library, which must be closed. The store has layouts that were saved for exact builds.
func New(store resolve.Store) *Library {
	return &Library{
		// OMPD promises the library no files, and a core may have come from elsewhere.
		files:   image.Files{RebuildsMissing: true},
		layouts: resolve.Sources{Store: store},
	}
}

// Close ends the use of every address space.
func (l *Library) Close() error { return l.files.Close() }
