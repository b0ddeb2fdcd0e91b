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

// openRank reads a rank whose memory the test can seem to change.
func openRank(t *testing.T, pid int) (*library, *testjob.Altered) {
	t.Helper()
	img, altered := testjob.Image(t, pid)
	noThreads := func() ([]stack.Trace, error) { return nil, stack.ErrNoThreads }
	opened, _ := Open(reader.Process{Image: img, Layouts: &resolve.Sources{}, Traces: noThreads})
	r := opened.(*library)
	if r.layout.Err != nil {
		t.Fatal(r.layout.Err)
	}
	return r, altered
}

// No build installs the headers of its components. To compare those too, put a source tree on CPATH.
func TestDerivedLayoutsEqualDWARFAndTheHeaders(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), compareWithDWARFAndHeaders)
}

// compareWithDWARFAndHeaders covers the declared members, and those that an assumed structure passes over.
func compareWithDWARFAndHeaders(t *testing.T, build testjob.MPI) {
	t.Setenv("OMPI_CC", "gcc")
	r, _ := openRank(t, build.Run(t, "mpi/windows.c", 2).PIDs[0])
	built := derive(r.Process)
	for _, declared := range declarations() {
		// Open MPI 4 has unloaded the components of PML cm, which the tests over libfabric read.
		isOfCM := strings.Contains(declared.Name, "_cm_") || strings.Contains(declared.Name, "_ofi_")
		isUnloaded := build.Major == 4 && isOfCM
		if _, ok := built.Entries[declared.Name]; !ok && !isUnloaded {
			t.Errorf("%s is not derived", declared.Name)
		}
	}
	derived := maps.Clone(built.Entries)
	maps.Copy(derived, built.Skipped)
	described := fromHeaders(t, build, built.Skipped)
	maps.Copy(described, fromDWARF(r, built.Skipped))
	t.Logf("%d of %d values are compared", len(described), len(derived))

	// Debian has headers, and conda-forge has DWARF. Another build may have neither.
	isUsualBuild := build == testjob.Debian() || build.Prefix == testjob.Installed(build.Name)
	if isUsualBuild && len(described) < 100 {
		t.Error("too few values are compared")
	}
	for name, want := range described {
		got := derived[name]
		if got.Offset != want.Offset || got.Size != want.Size || got.Value != want.Value {
			t.Errorf("%s is derived as %+v, not %+v", name, got, want)
		}
	}
}

// fromHeaders gives what the headers say of the declared and the skipped members. It is empty if there are none.
func fromHeaders(t *testing.T, build testjob.MPI, skipped map[string]layout.Entry) map[string]layout.Entry {
	const start = "static void print_layout(void) {\n"
	var more strings.Builder
	for _, header := range []string{"ompi/mca/osc/sm/osc_sm.h", "ompi/mca/osc/rdma/osc_rdma.h"} {
		fmt.Fprintf(&more, "#if __has_include(%[1]q)\n#include %[1]q\n#endif\n", header)
	}
	more.WriteString(start)
	for name := range skipped {
		typeName, member, _ := strings.Cut(name, ".")
		fmt.Fprintf(&more, `printf("entry %s %%zu %%zu 0\n", offsetof(%s, %s), sizeof(((%[2]s *)0)->%[3]s));`+"\n",
			name, typeName, member)
	}
	probe := Probe()
	probe.Source = strings.Replace(probe.Source, start, more.String(), 1)
	table, err := probe.Run(t.Context(), build.Tool(t, "mpicc"), nil)
	if err != nil {
		t.Log(err)
		return map[string]layout.Entry{}
	}
	return table.Entries
}

func fromDWARF(r *library, skipped map[string]layout.Entry) map[string]layout.Entry {
	members := declarations()
	for name := range skipped {
		members = append(members, layout.Declaration{Name: name, Kind: layout.Member})
	}
	entries := map[string]layout.Entry{}
	for _, module := range r.modules() {
		if file, err := module.File(); err == nil {
			maps.Copy(entries, resolve.FromDWARF(file, members))
		}
	}
	return entries
}

func TestALayoutWithAMovedFieldIsRefused(t *testing.T) {
	r, _ := openRank(t, testjob.Debian().Run(t, "hangs/mpi/recv_ring.c", 2).PIDs[1])
	f := r.fields
	for _, name := range []string{
		f.Communicator.Rank.Name, f.Communicator.LocalGroup.Name, f.Communicator.Name.Name, f.Communicator.PML.Name,
		f.Group.Members.Name, f.Proc.Rank.Name, f.Request.State.Name, f.Request.Completion.Name,
		f.PMLRequest.Buffer.Name, f.PMLRequest.Tag.Name, f.FreeList.Chunks.Name, f.PointerArray.Slots.Name,
		f.BaseDatatype.Size.Name, f.ProcessInfo.Host.Name, f.NBCComponent.Active.Name,
	} {
		table := r.layout.Resolved.Entries()
		table.Entries = maps.Clone(table.Entries)
		entry := table.Entries[name]
		entry.Offset += 8
		table.Entries[name] = entry
		r.Process.Layouts.Given = []layout.Table{table}

		r.resolveLayout()
		resolved := r.layout.Resolved
		if len(resolved.Refused) != 1 || resolved.Entries().Entries[name].Source != layout.Derived {
			t.Errorf("a layout with %s moved was taken", name)
		}
	}
}

// worldReceives reads a process afresh.
func worldReceives(r *library) ([]mpi.Operation, error) {
	r.table = nil
	r.DropCache()
	r.Refresh()
	communicators, tableErr := reader.Collect(r.Communicators())
	receives, err := reader.Collect(r.Receives(communicators[0]))
	return receives, errors.Join(tableErr, err)
}

func TestDamageGivesWhatCameBeforeItAndAnError(t *testing.T) {
	job := testjob.Debian().Run(t, "hangs/mpi/queues.c", 3)
	r, altered := openRank(t, job.PIDs[0])
	// The rank posts its second receive after it has said that it is ready.
	var whole []mpi.Operation
	testjob.Eventually(t, func() (err error) {
		whole, err = worldReceives(r)
		if err != nil || len(whole) != 2 {
			return fmt.Errorf("the receives are %+v (%w)", whole, err)
		}
		return nil
	})
	job.Stop()
	f := r.fields
	first := whole[0].Request
	second := whole[1].Request
	pool := r.address("mca_pml_base_recv_requests")
	for name, words := range map[string]map[target.Address]uint64{
		"a cycle":             {second.Add(f.ListItem.Next.Offset): uint64(first)},
		"a wild link":         {first.Add(f.ListItem.Next.Offset): 8},
		"an impossible peer":  {second.Add(f.PMLRequest.Peer.Offset): 77},
		"a lost datatype":     {second.Add(f.PMLRequest.Datatype.Offset): uint64(first)},
		"a lost communicator": {second.Add(f.PMLRequest.Communicator.Offset): 0},
		"an endless pool":     {pool.Add(f.FreeList.Allocated.Offset): 1 << 20},
	} {
		altered.Words = words
		receives, err := worldReceives(r)
		isDamage := errors.Is(err, mpi.ErrInconsistent) || errors.Is(err, target.ErrUnreadable)
		if !isDamage || !strings.Contains(err.Error(), "the object at 0x") {
			t.Errorf("%s gave the error %v", name, err)
		}
		if len(receives) == 0 || receives[0].Tag != 11 || receives[0].Status != mpi.Pending {
			t.Errorf("%s left the receives %+v", name, receives)
		}
	}
}
