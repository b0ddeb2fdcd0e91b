// Package ofi reads the tag matching of libfabric's endpoints, for any MPI on top of it. An [Endpoint] is a
// [transport.Matcher]. What a tag word or an address means is that MPI's business.
//
// Each provider keeps its own queues. The tcp provider has them in its receive context (tcp.go) and its connections
// (tcpconnection.go). rxm and shm share one matcher (shared.go) and keep their sends apart (rxm.go, shm.go); before
// 2.0, rxm had a matcher of its own (rxmqueue.go). No symbol is needed: objects are known by their public class, and
// members that move by what they point at (find.go).
package ofi

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "ofi"

const (
	word = reader.PointerSize
	// maxItems bounds every length that is read from the target.
	maxItems = 1 << 24
	// maxBytes is more than any buffer holds.
	maxBytes = 1 << 56
)

// Library is one process's libfabric, which may be linked into its MPI.
type Library struct {
	reader.Process
	fields   *fields
	resolved resolve.Resolved
}

// Load finds the layout. An error wraps [mpi.ErrUnsupported].
func Load(process reader.Process) (*Library, error) {
	// libfabric has no predefined object to test a layout on, so all is checked as it is found or read.
	need := resolve.Need{Runtime: Name, Declarations: declarations(), DerivedIsExact: true, NoDWARF: true}
	need.Derived = image.SharedOrFound(process.Image, func(*image.Image) assumedLayout { return assume() })
	if symbol, _ := process.Lookup("fi_getinfo"); symbol.Module != nil {
		need.Modules = []*image.Module{symbol.Module}
	}
	bound := resolve.Bind(process.Layouts, need, bindFields)
	if bound.Err != nil {
		return nil, fmt.Errorf("%w: no layout fits this build of libfabric (%w)", mpi.ErrUnsupported, bound.Err)
	}
	return &Library{Process: process, fields: bound.Fields, resolved: bound.Resolved}, nil
}
