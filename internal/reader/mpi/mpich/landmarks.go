package mpich

import (
	"maps"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader/transport/ucx"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// landmarks are the variables that one rank's search of megabytes of data has found. The other ranks on the node have them at the same places.
type landmarks struct {
	// base is where the library was in that rank.
	base target.Address
	// settings tell one job from the next, which may have more transports.
	settings map[string]string
	roots
	// workers point at UCX's, and transports are those of shared memory.
	workers, transports []target.Address
}

func (r *library) settings() map[string]string {
	return r.Environment("MPIR_", "MPICH_", "MVP_", "UCX_", "MPI_LOCALNRANKS", "PMI_SIZE", "PMI_JOBID", "PMIX_NAMESPACE")
}

// search reports whether the library has its objects.
func (r *library) search() bool {
	d := readData(r.Image, r.module)
	if r.roots = findRoots(d); r.world == 0 {
		return false
	}
	found := &landmarks{base: r.module.Start, settings: r.settings(), roots: r.roots}
	if r.resolveLayout(); r.fields != nil && r.fields.CellsTurn.Present {
		found.transports = r.findFreeCells(d)
	}
	found.workers = r.findWorkers(d)
	// A library that runs may have been caught while it set a transport up.
	if r.fields != nil && r.phase() == mpi.Running && (len(found.workers) > 0 || r.ucx == nil) {
		image.Note(r.Kin(), found)
	}
	return true
}

// followLandmarks reports whether this process has all of them.
func (r *library) followLandmarks() bool {
	known := image.Noted[landmarks](r.Kin())
	if known == nil || !maps.Equal(known.settings, r.settings()) {
		return false
	}
	shift := r.module.Start - known.base
	r.roots = roots{kinds: map[int32][]target.Address{}, sizes: known.sizes, world: known.world + shift}
	for kind, places := range known.kinds {
		for _, place := range places {
			r.kinds[kind] = append(r.kinds[kind], place+shift)
		}
	}
	if int32At(r.at(r.world), 0) != worldHandle {
		return false
	}
	r.resolveLayout()
	r.ucx, r.workers, r.freeCells = ucx.Open(r.Process), nil, nil
	for _, place := range known.workers {
		worker, ok := r.ucx.WorkerAt(r.at(place + shift).Element(0).Address())
		if r.workers = append(r.workers, worker); !ok {
			return false
		}
	}
	for _, place := range known.transports {
		if !r.addFreeCells(place + shift) {
			return false
		}
	}
	return true
}

// findWorkers returns the variables that point at them.
func (r *library) findWorkers(d data) (places []target.Address) {
	if r.ucx, r.workers = ucx.Open(r.Process), nil; r.ucx == nil {
		return nil
	}
	seen := map[target.Address]target.Address{}
	for at := 0; at < len(d.bytes); at += word {
		if candidate := d.pointer(at); candidate >= 1<<16 && candidate < 1<<47 && candidate%(2*word) == 0 && !d.holds(candidate) && seen[candidate] == 0 {
			if seen[candidate] = d.start.Add(int64(at)); r.ModuleAt(candidate) == nil {
				if worker, ok := r.ucx.WorkerAt(candidate); ok {
					r.workers = append(r.workers, worker)
				}
			}
		}
	}
	r.workers = ucx.Distinct(r.workers)
	for _, worker := range r.workers {
		places = append(places, seen[worker.Address])
	}
	return places
}
