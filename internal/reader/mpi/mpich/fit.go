package mpich

import (
	"maps"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/layout"
)

// The releases of one series, such as 4.2, share their structures. A build's options change only the device's part
// of each. So a build without a table of its own gets that of another in its series, less what the options may have
// moved, plus what the target shows. The result must pass the same checks as any table.

// fitLayout tries each table of the library's series, first those with the same requests.
func (r *library) fitLayout(models []layout.Table) resolve.Bound[fields] {
	var whole, reduced []layout.Table
	for _, model := range models {
		f := bindFields(model)
		switch {
		case !f.Series.Present || f.Series.Value != r.release.series():
			continue
		case r.hasRequestsOf(f):
			whole = append(whole, r.borrow(model, isNotOfBuild))
		default:
			table := r.borrow(model, isOfEveryDevice)
			ForgetDeviceQueues(table.Entries)
			reduced = append(reduced, table)
		}
	}
	need := r.layoutNeed()
	need.Derived = r.measureLayout().Entries
	need.BuiltIn = func() []layout.Table { return slices.Concat(whole, reduced) }
	return resolve.Bind(&resolve.Sources{}, need, bindUsable)
}

// hasRequestsOf reports whether the library's requests have the device and the size of a table's.
func (r *library) hasRequestsOf(f *fields) bool {
	return f.CH3.Tag.Present == r.release.isCH3() && f.Request.Whole.Size == r.roots.sizes[RequestKind]
}

// borrow copies some entries of a table. It leaves out those that [library.measureLayout] has to find.
func (r *library) borrow(model layout.Table, keep func(name string) bool) layout.Table {
	f := bindFields(model)
	measured := []string{
		f.Build.Name, f.Anchor.Name, f.Communicator.Whole.Name, f.Request.Whole.Name, f.Datatype.Whole.Name,
		f.Communicator.Map.Name, f.Communicator.LocalMap.Name,
		f.Communicator.Table.Name, f.Communicator.LocalTable.Name,
	}
	global, _ := r.module.Lookup("MPIDI_global")
	if !f.GlobalSize.Present || f.GlobalSize.Value != global.Size {
		measured = append(measured, f.ActivityInGlobal.Name, f.GlobalSize.Name)
	}
	table := layout.Table{Arch: model.Arch, Entries: maps.Clone(model.Entries)}
	maps.DeleteFunc(table.Entries, func(name string, _ layout.Entry) bool {
		return !keep(name) || slices.Contains(measured, name)
	})
	return table
}

// isNotOfBuild is false for the places of variables, which any recompilation moves.
func isNotOfBuild(name string) bool {
	f := Bind(nil)
	return name != f.Activity.Name && name != f.ActivityBlock.Name && name != f.ThreadLevel.Name
}

// isOfEveryDevice reports whether an entry holds whatever the device and its options are.
func isOfEveryDevice(name string) bool {
	f := Bind(nil)
	switch name {
	case f.Series.Name, f.CollectiveKind.Name, f.UCXRankShift.Name, f.UCXTagBits.Name, f.CellsTurn.Name:
		return true
	case f.Request.Next.Name:
		// It follows the members for debuggers, or is ch3's own.
		return false
	default:
		return strings.HasPrefix(name, "MPIR_")
	}
}

// measureLayout has what the library's allocators and its MPI_COMM_WORLD show without any table.
func (r *library) measureLayout() resolve.Builder {
	b := AssumedLayout()
	f := Bind(b.Entries)
	b.MeasuredConstant(f.Build.Name, r.release.fingerprint())
	b.MeasuredSpan(f.Communicator.Whole.Name, 0, r.roots.sizes[CommunicatorKind])
	b.MeasuredSpan(f.Request.Whole.Name, 0, r.roots.sizes[RequestKind])
	b.MeasuredSpan(f.Datatype.Whole.Name, 0, r.roots.sizes[DatatypeKind])
	if allocators := r.roots.allocators[CommunicatorKind]; len(allocators) > 0 {
		b.MeasuredConstant(f.Anchor.Name, int64(allocators[0]-r.module.Start))
	}
	if r.release.isCH3() {
		r.measureMembers(b, f.Communicator.Table.Name, f.Communicator.LocalTable.Name, word, r.areTablesOfWorld)
	} else {
		r.measureMembers(b, f.Communicator.Map.Name, f.Communicator.LocalMap.Name, RankMapSize, r.areMapsOfWorld)
	}
	return b
}

// RankMapSize is that of an MPIDI_rank_map_t.
const RankMapSize = 5 * word

// placeTest reports whether some members start at a place in MPI_COMM_WORLD.
type placeTest func(f *fields, first layout.Cursor) bool

// measureMembers looks in MPI_COMM_WORLD for two members in a row: one that has the whole job, and one for the own
// side of an intercommunicator, which is unused. It records them if only one place fits.
func (r *library) measureMembers(b resolve.Builder, peers, own string, size int64, fits placeTest) {
	if !r.worldIsAlive() {
		return
	}
	f := Bind(b.Entries)
	var places []int64
	for offset := int64(word); offset+2*size <= r.roots.sizes[CommunicatorKind]; offset += word {
		if fits(f, r.At(r.roots.world.Add(offset))) {
			places = append(places, offset)
		}
	}
	if len(places) == 1 {
		b.MeasuredSpan(peers, places[0], size)
		b.MeasuredSpan(own, places[0]+size, size)
	}
}

func (r *library) areMapsOfWorld(f *fields, first layout.Cursor) bool {
	// The map's size follows the number of its job.
	size := int32At(first, f.Map.Job.Offset+f.Map.Job.Size)
	isWholeJob := mapForm(first.Int32(f.Map.Mode)/2) == directMap && first.Int32(f.Map.Job) == 0 && size > 0
	return isWholeJob && int32At(first, RankMapSize+f.Map.Mode.Offset) == noMapMode
}

func (r *library) areTablesOfWorld(f *fields, first layout.Cursor) bool {
	// The table's size follows its handle and its count of references.
	const sizeIndex = 2
	table := first.Element(0)
	size := table.Int32Element(sizeIndex)
	if size < 1 || size > maxItems || first.Element(1).Address() != 0 {
		return false
	}
	connections := table.Inner(f.Table.Connections)
	lowest, highest := connections.Element(0), connections.Element(int(size)-1)
	job := lowest.Pointer(f.Connection.Job)
	inOneJob := job >= lowestAddress && highest.Pointer(f.Connection.Job) == job
	ranksFit := lowest.Int32(f.Connection.Rank) == 0 && highest.Int32(f.Connection.Rank) == size-1
	return inOneJob && ranksFit && first.Err() == nil
}
