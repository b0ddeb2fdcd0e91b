// Package openmpi reads Open MPI 4.1 and 5.0. Its files are named after the
// library's own subsystems.
package openmpi

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/internal/layouts/headers"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/transport/ucx"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "openmpi"

//go:embed probe_gen.c.txt
var probeSource string

// Probe returns the program that prints the layout from installed headers.
func Probe() headers.Probe {
	return headers.Probe{
		Runtime: Name, Source: probeSource, Anchor: "PMPI_Init", Essential: "ompi_communicator_t",
		// Debian's headers include a peruse.h that it does not install.
		Flags: []string{"-D_PERUSE_INTERNAL_H_", "-include", "mpi.h"},
	}
}

type library struct {
	reader.Process
	fields       *fields
	resolved     resolve.Resolved
	layoutErr    error
	ancestry     map[[2]target.Address]bool
	table        *communicatorTable
	flows        stack.Flows
	ucx          *ucx.Reader
	worker       ucx.Worker
	pml, version string
	// probed has the components whose first window has been used to derive their layout.
	probed map[string]bool
	look
}

// look is what holds only while the process stands still.
type look struct {
	tableChecked bool
	requests     *requestSet
	collectives  *collectiveSet
	calls        *mpicall.Set
	windows      map[target.Address]*window
}

// Open returns a reader if the process has loaded Open MPI.
func Open(process reader.Process) (reader.MPI, bool) {
	if _, ok := process.Lookup("ompi_mpi_communicators"); !ok {
		return nil, false
	}
	r := &library{Process: process, ancestry: map[[2]target.Address]bool{}, flows: stack.Flows{Image: process.Image}, probed: map[string]bool{}}
	r.Refresh()
	r.flows.Prepare()
	return r, true
}

func (r *library) Refresh() {
	r.look = look{}
	if r.ucx == nil && r.usesUCX() {
		r.ucx = ucx.Open(r.Process)
	}
	if (r.fields == nil || !r.fields.Communicator.PML.Present && r.usesOB1()) && r.active() {
		r.resolveLayout()
	} else if r.fields != nil && r.active() && r.hasNewKindOfWindow() {
		r.resolveLayout()
	}
}

// sharedLayout saves the other ranks on a node the derivation, but not the checks.
type sharedLayout struct{ resolve.Resolved }

func (r *library) resolveLayout() {
	if shared := image.Noted[sharedLayout](r.Kin()); shared != nil && r.fields == nil {
		if r.fields = bindFields(shared.Entries()); r.check(shared.Entries()) == nil {
			r.resolved, r.layoutErr = shared.Resolved, nil
			return
		}
		clear(r.ancestry)
	}
	var modules []*image.Module
	for _, name := range []string{"ompi_mpi_finalize", "mca_pml_ob1_recv", "mca_coll_libnbc_component"} {
		if symbol, _ := r.Lookup(name); symbol.Module != nil && !slices.Contains(modules, symbol.Module) {
			modules = append(modules, symbol.Module)
		}
	}
	r.resolved, r.layoutErr = r.Process.Layouts.Resolve(resolve.Need{
		Runtime: Name, Declarations: declarations(), Modules: modules, Derived: derive(r.Image),
		Check: func(table layout.Table) error {
			candidate := &library{Process: r.Process, fields: bindFields(table), ancestry: map[[2]target.Address]bool{}}
			return candidate.check(table)
		},
	})
	if r.fields = nil; r.layoutErr != nil {
		r.layoutErr = fmt.Errorf("%w: no layout fits this build of Open MPI (%w). Try `rankscope layout generate`", mpi.ErrUnsupported, r.layoutErr)
		return
	}
	if r.fields = bindFields(r.resolved.Entries()); r.phase() == mpi.Running {
		image.Note(r.Kin(), &sharedLayout{r.resolved})
	}
}

func (r *library) Layouts() ([]resolve.Resolved, error) {
	if r.fields == nil && r.layoutErr == nil {
		return nil, fmt.Errorf("MPI is %s, so its layout cannot be checked", r.phase())
	}
	if r.usesUCX() && r.findWorker() == nil {
		return []resolve.Resolved{r.resolved, r.ucx.Resolved}, r.layoutErr
	}
	return []resolve.Resolved{r.resolved}, r.layoutErr
}

// address gives 0 for a symbol that this build lacks.
func (r *library) address(name string) target.Address {
	symbol, _ := r.Lookup(name)
	return symbol.Address
}

func (r *library) at(address target.Address) layout.Cursor { return layout.At(r.Image, address) }

func (r *library) global(name string) layout.Cursor { return r.at(r.address(name)) }

func (r *library) globalInt(name string) (int32, bool) {
	var raw [4]byte
	address := r.address(name)
	ok := address != 0 && r.ReadMemory(raw[:], address) == nil
	return int32(binary.LittleEndian.Uint32(raw[:])), ok
}

func (r *library) phase() mpi.Phase {
	state, ok := r.globalInt("ompi_mpi_state")
	// ompi_mpi_state knows only the world model. MPI_Init counts as one instance.
	instances, _ := r.globalInt("ompi_instance_count")
	const initStarted, finalizeStarted, pastCallbacks, finalized = 1, 3, 4, 5
	switch {
	case !ok || state < 0 || state > finalized:
		return ""
	case state == initStarted:
		return mpi.Initializing
	case state == pastCallbacks && instances <= 1:
		return mpi.Finalizing
	case instances > 0 || state > initStarted && state <= finalizeStarted:
		return mpi.Running
	case state == finalized:
		return mpi.Finalized
	}
	return mpi.NotInitialized
}

// active reports whether the library's objects may exist.
func (r *library) active() bool {
	phase := r.phase()
	return phase == mpi.Running || phase == mpi.Finalizing || phase == ""
}

// component is the start of an mca_base_component_t. It is a plug-in interface,
// and so the same in every build.
type component struct {
	InterfaceVersion [3]int32
	Project          [16]byte
	ProjectVersion   [3]int32
	Framework        [32]byte
	FrameworkVersion [3]int32
	Name             [64]byte
}

func (r *library) selectedPML() (name, version string) {
	// The choice is made once, in MPI_Init.
	if r.pml == "" {
		r.pml, r.version = r.readPML()
	}
	return r.pml, r.version
}

func (r *library) readPML() (name, version string) {
	var pml component
	raw := make([]byte, binary.Size(pml))
	if r.ReadMemory(raw, r.address("mca_pml_base_selected_component")) != nil {
		return "", ""
	}
	if _, err := binary.Decode(raw, binary.LittleEndian, &pml); err != nil || pml.Name[0] == 0 {
		return "", ""
	}
	v := pml.ProjectVersion
	return elffile.CString(pml.Name[:]), fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2])
}

func (r *library) usesOB1() bool {
	name, _ := r.selectedPML()
	return name == "ob1"
}

func (r *library) Info() mpi.Info {
	info := mpi.Info{Implementation: "Open MPI", Phase: r.phase(), Rank: mpi.Unknown, Size: mpi.Unknown}
	info.Transport, info.Version = r.selectedPML()
	if level, ok := r.globalInt("ompi_mpi_thread_provided"); ok && r.active() {
		info.ThreadLevel = reader.ThreadLevel(level)
	}
	// A session asks for its own level, which only this flag reflects.
	if multiple, _ := r.globalInt("ompi_mpi_thread_multiple"); multiple&0xff != 0 {
		info.ThreadLevel = mpi.ThreadMultiple
	} else if state, _ := r.globalInt("ompi_mpi_state"); state == 0 && info.Phase == mpi.Running {
		info.ThreadLevel = mpi.ThreadSerialized
	}
	if r.fields == nil || !r.active() {
		return info
	}
	if self, err := r.ownName(); err == nil {
		info.Rank, info.Job = mpi.Value(self.rank), strconv.FormatUint(uint64(self.job), 10)
	}
	if world := r.global("ompi_mpi_comm_world"); r.isA(world, "ompi_communicator_t_class") {
		if size := world.Follow(r.fields.Communicator.LocalGroup).Int32(r.fields.Group.Size); world.Err() == nil {
			info.Size = mpi.Value(size)
		}
	}
	if r.usesUCX() && r.readRequests().err == nil {
		info.Activity = 1 + mpi.Value(r.readRequests().posted)
	}
	info.Host = r.global("opal_process_info").Follow(r.fields.ProcessInfo.Host).Text(maxHostName)
	return info
}

const maxHostName = 255
