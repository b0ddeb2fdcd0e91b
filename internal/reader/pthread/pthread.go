// Package pthread recognises the waits of a thread on a futex: those of glibc, of the C++ and Fortran libraries that
// stand on it, and the program's own. It also recognises loops that wait on a variable.
//
// waits.go proves that a thread waits. The functions on its stack then only say what kind of wait that is: callers.go
// finds their names, and functions.go has the table of them. objects.go and locks.go read the awaited object, and
// initializers.go infers who holds one that names nobody. threadlist.go lists the threads for a debugger that cannot.
package pthread

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "glibc"

// Reader reads the waits of one process. It does no work until a thread is seen in a wait that needs a layout.
type Reader struct {
	process reader.Process
	bound   resolve.Bound[fields]

	// slowPaths and conditionSignals are found when a wait first needs them.
	slowPaths        map[target.Address]string
	conditionSignals int64
}

// Open returns a reader for any process.
func Open(process reader.Process) *Reader { return &Reader{process: process} }

// Refresh does nothing, because nothing is kept that changes as the process runs.
func (r *Reader) Refresh() {}

// Layouts returns glibc's layout, or nothing if the process has no glibc.
func (r *Reader) Layouts() ([]resolve.Resolved, error) {
	if threadLibrary(r.process.Image) == nil {
		return nil, nil
	}
	var err error
	if r.fields() == nil {
		err = fmt.Errorf("no layout fits this build of glibc (%w). "+
			"Waits for a mutex or a thread are not recognised", r.bound.Err)
	}
	return []resolve.Resolved{r.bound.Resolved}, err
}

// Refused explains each table of the user's that has failed the checks. It reads nothing.
func (r *Reader) Refused() []error { return r.bound.Resolved.Refused }
