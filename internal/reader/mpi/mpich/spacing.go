package mpich

import (
	"cmp"
	"fmt"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/layout"
)

// A tag, a count or a buffer can be almost any number, so no request shows that one of them is misplaced. But they
// lie in runs whose spacing no release and no option changes, and each run has a member that every request checks.
// A table that keeps the spacing is therefore right about a whole run, or fails on the first request.

// spaced is a member, and its distance from the start of its run.
type spaced struct {
	name     string
	present  bool
	offset   int64
	distance int64
}

func at[T layout.FieldType](distance int64, member layout.Field[T]) spaced {
	return spaced{name: member.Name, present: member.Present, offset: member.Offset, distance: distance}
}

// checkRun passes over the members that a table lacks.
func checkRun(run ...spaced) error {
	var first spaced
	for _, member := range run {
		if !member.present {
			continue
		}
		first = cmp.Or(first, member)
		if want := first.offset - first.distance + member.distance; member.offset != want {
			return fmt.Errorf("%s is at offset %d, but its neighbour %s puts it at %d",
				member.name, member.offset, first.name, want)
		}
	}
	return nil
}

func (r *library) checkRequestSpacing(f *fields) error {
	self := f.Self
	return cmp.Or(
		r.checkStatusSpacing(f),
		checkCH3Spacing(f),
		checkCH4Spacing(f),
		checkRun(at(0, self.Buffer), at(8, self.Count), at(16, self.Datatype), at(20, self.Tag), at(24, self.Context)))
}

// checkStatusSpacing has the members around the source, which the request for MPI_PROC_NULL vouches for.
func (r *library) checkStatusSpacing(f *fields) error {
	req := f.Request
	if r.release.abi == standardABI {
		return checkRun(at(8, req.Source), at(0, req.Communicator), at(12, req.Tag),
			at(20, req.BytesLow), at(24, req.BytesHigh), at(40, req.Started))
	}
	return checkRun(at(16, req.Source), at(0, req.Communicator), at(20, req.Tag),
		at(8, req.BytesLow), at(12, req.BytesHigh), at(32, req.Started))
}

// checkCH3Spacing allows for ranks of 2 or 4 bytes. A mask of the same size follows the envelope.
func checkCH3Spacing(f *fields) error {
	ch3 := f.CH3
	context := 4 + ch3.Peer.Size
	data := 2 * resolve.Align(context+ch3.Context.Size, word)
	return checkRun(at(0, ch3.Tag), at(4, ch3.Peer), at(context, ch3.Context),
		at(data, ch3.Buffer), at(data+8, ch3.Count), at(data+16, ch3.Datatype))
}

func checkCH4Spacing(f *fields) error {
	ch4 := f.CH4
	// The context id is in a union after the datatype. That is aligned to a word in the releases whose ids have 4
	// bytes, and starts with the source in those that have one.
	context := int64(36)
	if ch4.Source.Present || ch4.Context.Size == 4 {
		context = 40
	}
	return cmp.Or(
		checkRun(at(0, ch4.Partner), at(8, ch4.Type), at(16, f.Self.Buffer)),
		checkRun(at(0, ch4.Extension), at(16, ch4.Buffer), at(24, ch4.Count), at(32, ch4.Datatype),
			at(36, ch4.Source), at(context, ch4.Context), at(44, ch4.Tag)))
}
