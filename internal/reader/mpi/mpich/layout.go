package mpich

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"sync"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// tables is written by `make layouts`, which runs `rankscope layout learn`.
//
//go:embed tables
var tables embed.FS

// builtInTables ignores errors, because a test reads every file.
var builtInTables = sync.OnceValue(func() []layout.Table {
	var all []layout.Table
	names, _ := fs.Glob(tables, "tables/*.json")
	for _, name := range names {
		text, _ := tables.ReadFile(name)
		inFile, _ := layout.Read(bytes.NewReader(text))
		all = append(all, inFile...)
	}
	return all
})

func (r *library) resolveLayout() {
	r.layout = resolve.Bind(r.Process.Layouts, r.layoutNeed(), bindUsable)
	if r.layout.Err != nil && !r.Process.Layouts.NoBuiltIn {
		refused := r.layout.Resolved.Refused
		r.layout = r.fitLayout(builtInTables())
		r.layout.Resolved.Refused = refused
	}
	if r.layout.Err != nil {
		r.layout.Err = fmt.Errorf(
			"%w: no layout is known for this build of %s. Run `rankscope layout learn` with its mpicc and mpiexec",
			mpi.ErrUnsupported, r.release.implementation)
	}
}

func (r *library) layoutNeed() resolve.Need {
	return resolve.Need{
		Runtime:      Name,
		Declarations: declarations(),
		Modules:      []*image.Module{r.module},
		Derived:      AssumedLayout().Entries,
		NoDWARF:      true,
		BuiltIn:      builtInTables,
		Check:        func(table layout.Table) error { return r.checkLayout(bindFields(table)) },
	}
}

// AssumedLayout has the structures that are the same in every build that has them. A table adds the rest.
func AssumedLayout() resolve.Builder {
	const intSize = 4
	b := resolve.NewBuilder(declarations())
	f := bindFields(layout.Table{})

	// MPIR_Handle_common in mpir_objects.h, 3.4 to 5.0.
	object := b.Assumed("MPIR_Handle_common")
	object.Member(f.Object.Handle.Name)
	object.Member(f.Object.References.Name)
	object.Member(f.Object.Next.Name)

	// MPIDI_rank_map_t in ch4's mpidpre.h, 3.4 to 4.3.
	rankMap := b.Assumed("MPIDI_rank_map_t")
	rankMap.Member(f.Map.Mode.Name)
	rankMap.Member(f.Map.Job.Name)
	rankMap.Skip("size", intSize)
	rankMap.Member(f.Map.Offset.Name)
	rankMap.Member(f.Map.Stride.Name)
	rankMap.Member(f.Map.Block.Name)
	rankMap.Skip("irreg.lut.t", word)
	rankMap.Member(f.Map.Table.Name)

	// struct MPIR_Group in mpir_group.h, 5.0.
	group := b.Assumed("MPIR_Group")
	group.Skip("handle", intSize)
	group.Skip("ref_count", intSize)
	group.Member(f.Group.Size.Name)
	group.Skip("rank", intSize)
	group.Member(f.Group.Listed.Name)
	group.Member(f.Group.Offset.Name)
	group.Member(f.Group.Stride.Name)

	// struct MPIDI_VCRT in ch3's mpidimpl.h, 3.4 and 4.0.
	table := b.Assumed("MPIDI_VCRT")
	table.Skip("handle", intSize)
	table.Skip("ref_count", intSize)
	table.Skip("size", intSize)
	table.Embedded(f.Table.Connections.Name, word)

	// struct MPIDI_VC in ch3's mpidimpl.h, 3.4 and 4.0.
	connection := b.Assumed("MPIDI_VC")
	connection.Skip("handle", intSize)
	connection.Skip("ref_count", intSize)
	connection.Skip("state", intSize)
	connection.Member(f.Connection.Job.Name)
	connection.Member(f.Connection.Rank.Name)
	return b
}

// unsigned reads a member that has 2 bytes in some builds and 4 in others, such as a context id.
func unsigned(object layout.Cursor, field layout.Field[layout.Embedded]) int32 {
	if field.Size == 2 {
		return int32(object.Uint16(layout.Field[uint16](field)))
	}
	return object.Int32(layout.Field[int32](field))
}

// signed is [unsigned] for a member that can be negative.
func signed(object layout.Cursor, field layout.Field[layout.Embedded]) int32 {
	if field.Size == 2 {
		return int32(int16(unsigned(object, field)))
	}
	return unsigned(object, field)
}
