package openmpi

import (
	_ "embed"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/layouts/headers"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

//go:embed probe_gen.c.txt
var probeSource string

// Probe returns the program that prints the layout from installed headers.
func Probe() headers.Probe {
	return headers.Probe{
		Runtime:   Name,
		Source:    probeSource,
		Anchor:    "PMPI_Init",
		Essential: "ompi_communicator_t",
		// Debian's headers include a peruse.h that it does not install.
		Flags: []string{"-D_PERUSE_INTERNAL_H_", "-include", "mpi.h"},
	}
}

// Layouts implements [reader.Reader].
func (r *library) Layouts() ([]resolve.Resolved, error) {
	if r.fields == nil && r.layout.Err == nil {
		return nil, fmt.Errorf("MPI is %s, so its layout cannot be checked", r.phase())
	}
	return append([]resolve.Resolved{r.layout.Resolved}, r.pml.transportLayouts()...), r.layout.Err
}

// needsLayout is also true if the process has since made an object from which more can be derived.
func (r *library) needsLayout() bool {
	return r.fields == nil || r.pml.lacksFields() || r.noteNewOSCs()
}

// sharedLayout saves the other ranks on a node the derivation, but not the checks.
type sharedLayout struct{ resolved resolve.Resolved }

func (r *library) resolveLayout() {
	if r.fields == nil && r.adoptSharedLayout() {
		return
	}
	r.layout = resolve.Bind(r.Process.Layouts, resolve.Need{
		Runtime:      Name,
		Declarations: declarations(),
		Modules:      r.modules(),
		Derived:      derive(r.Process).Entries,
		Check: func(table layout.Table) error {
			return newObjects(r.Process, bindFields(table)).check(table, r.pml)
		},
	}, bindFields)
	r.fields = r.layout.Fields
	if r.layout.Err != nil {
		r.layout.Err = fmt.Errorf("%w: no layout fits this build of Open MPI (%w). Try `rankscope layout generate`",
			mpi.ErrUnsupported, r.layout.Err)
		return
	}
	if r.phase() == mpi.Running {
		image.Share(r.Image, &sharedLayout{resolved: r.layout.Resolved})
	}
}

// adoptSharedLayout takes the layout of another rank with the same libraries, if it passes the checks here too.
func (r *library) adoptSharedLayout() bool {
	shared := image.Shared[sharedLayout](r.Image)
	if shared == nil {
		return false
	}
	table := shared.resolved.Entries()
	candidate := newObjects(r.Process, bindFields(table))
	if candidate.check(table, r.pml) != nil {
		return false
	}
	r.objects = candidate
	r.layout = resolve.Bound[fields]{Fields: candidate.fields, Resolved: shared.resolved}
	return true
}

// modules lists libmpi, and then ob1 and libnbc where they are files of their own, as in 4.1.
func (r *library) modules() []*image.Module {
	var modules []*image.Module
	for _, name := range []string{"ompi_mpi_finalize", "mca_pml_ob1_recv", libnbcSymbol} {
		symbol, _ := r.Lookup(name)
		if symbol.Module != nil && !slices.Contains(modules, symbol.Module) {
			modules = append(modules, symbol.Module)
		}
	}
	return modules
}
