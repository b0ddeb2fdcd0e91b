package openmpi

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// open reads a rank whose memory the test can seem to change.
func open(t *testing.T, pid int) (*library, *testjob.Altered) {
	t.Helper()
	img, altered := testjob.Image(t, pid)
	opened, _ := Open(reader.Process{Image: img, Layouts: &resolve.Sources{}, Traces: func() ([]stack.Trace, error) { return nil, stack.ErrNoThreads }})
	r := opened.(*library)
	if r.layoutErr != nil {
		t.Fatal(r.layoutErr)
	}
	return r, altered
}

func TestDerivedLayoutsEqualDWARFAndTheHeaders(t *testing.T) {
	compared := map[layout.Source]int{}
	builds := 0
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		t.Setenv("OMPI_CC", "gcc")
		r, _ := open(t, build.Run(t, "mpi/windows.c", 2).PIDs[0])
		derived := derive(r.Image)
		for _, declared := range declarations() {
			if _, ok := derived[declared.Name]; !ok {
				t.Errorf("%s is not derived", declared.Name)
			}
		}
		// Some builds install no internal headers.
		headers, _ := Probe().Run(t.Context(), build.Tool(t, "mpicc"), nil)
		for _, entries := range []map[string]layout.Entry{r.resolved.Entries().Entries, headers.Entries} {
			for name, want := range entries {
				got := derived[name]
				compared[want.Source]++
				if got.Source = want.Source; got != want {
					t.Errorf("%s is derived as %+v, not %+v", name, got, want)
				}
			}
		}
		builds++
	})
	if builds >= 3 && min(compared[layout.FromDWARF], compared[layout.FromHeaders]) < 50 {
		t.Errorf("too few values were compared: %v", compared)
	}
}

func TestALayoutWithAMovedFieldIsRefused(t *testing.T) {
	r, _ := open(t, testjob.Debian().Run(t, "hangs/mpi/recv_ring.c", 2).PIDs[1])
	f := r.fields
	for _, name := range []string{
		f.Communicator.Rank.Name, f.Communicator.LocalGroup.Name, f.Communicator.Name.Name, f.Communicator.PML.Name, f.Group.Members.Name,
		f.Proc.Rank.Name, f.Request.State.Name, f.Request.Completion.Name, f.PMLRequest.Buffer.Name, f.PMLRequest.Tag.Name,
		f.FreeList.Chunks.Name, f.PointerArray.Slots.Name, f.BaseDatatype.Size.Name,
	} {
		table := r.resolved.Entries()
		table.Entries = maps.Clone(table.Entries)
		entry := table.Entries[name]
		entry.Offset += 8
		table.Entries[name] = entry
		r.Process.Layouts.Given = []layout.Table{table}
		if r.resolveLayout(); len(r.resolved.Refused) != 1 || r.resolved.Entries().Entries[name].Source != layout.Derived {
			t.Errorf("a layout with %s moved was taken", name)
		}
	}
}

func TestDamageGivesWhatCameBeforeItAndAnError(t *testing.T) {
	job := testjob.Debian().Run(t, "hangs/mpi/queues.c", 3)
	r, altered := open(t, job.PIDs[0])
	var world mpi.Communicator
	var receives []mpi.Operation
	read := func(words map[target.Address]uint64) (err error) {
		altered.Words, r.table = words, nil
		r.Forget()
		r.Refresh()
		communicators, tableErr := reader.Collect(r.Communicators())
		world = communicators[0]
		receives, err = reader.Collect(r.Receives(world))
		return errors.Join(tableErr, err)
	}
	testjob.Eventually(t, func() error {
		if err := read(nil); err != nil || len(receives) != 2 {
			return fmt.Errorf("the receives are %+v (%w)", receives, err)
		}
		return nil
	})
	job.Stop()
	f, first, second := r.fields, receives[0].Request, receives[1].Request
	for name, words := range map[string]map[target.Address]uint64{
		"a cycle":             {second.Add(f.ListItem.Next.Offset): uint64(first)},
		"a wild link":         {first.Add(f.ListItem.Next.Offset): 8},
		"an impossible peer":  {second.Add(f.PMLRequest.Peer.Offset): 77},
		"a lost datatype":     {second.Add(f.PMLRequest.Datatype.Offset): uint64(first)},
		"a lost communicator": {second.Add(f.PMLRequest.Communicator.Offset): 0},
		"an endless pool":     {r.address("mca_pml_base_recv_requests").Add(f.FreeList.Allocated.Offset): 1 << 20},
	} {
		err := read(words)
		if !errors.Is(err, mpi.ErrInconsistent) && !errors.Is(err, target.ErrUnreadable) || !strings.Contains(err.Error(), "the object at 0x") {
			t.Errorf("%s gave the error %v", name, err)
		}
		if len(receives) == 0 || receives[0].Tag != 11 || receives[0].Status != mpi.Pending {
			t.Errorf("%s left the receives %+v", name, receives)
		}
	}
}

func TestADamagedGroupHasNoImpossibleMember(t *testing.T) {
	job := testjob.Debian().Run(t, "hangs/mpi/queues.c", 3)
	job.Stop()
	r, altered := open(t, job.PIDs[0])
	self, err := r.ownName()
	if err != nil {
		t.Fatal(err)
	}
	f := r.fields
	group := r.global("ompi_mpi_comm_self").Pointer(f.Communicator.LocalGroup)
	for name, words := range map[string]map[target.Address]uint64{
		"an absurd rank": {r.at(group).Follow(f.Group.Members).Element(0).Address().Add(f.Proc.Rank.Offset): 1 << 30},
		"an absurd size": {group.Add(f.Group.Size.Offset): 1 << 30},
	} {
		altered.Words = words
		r.Forget()
		walk := r.at(group)
		if got := r.readGroup(walk, self); len(got.Runs) > 0 || !errors.Is(walk.Err(), mpi.ErrInconsistent) {
			t.Errorf("%s gave %+v and the error %v", name, got, walk.Err())
		}
	}
}
