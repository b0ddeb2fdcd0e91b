package live

// On a node with a rank on every core, the only free ones are those of the rank that is stopped. The kernel can take
// milliseconds to move the tracer there, in which that shares a core with another rank and this one stays held.

import "golang.org/x/sys/unix"

// takeCores moves the tracer to the cores that the process is leaving, as far as it may run there.
func (t *tracer) takeCores() {
	var own, freed unix.CPUSet
	if t.ownCores != nil || len(t.process.busyCores) == 0 || unix.SchedGetaffinity(0, &own) != nil {
		return
	}
	for _, core := range t.process.busyCores {
		if own.IsSet(core) {
			freed.Set(core)
		}
	}
	if freed.Count() > 0 && unix.SchedSetaffinity(0, &freed) == nil {
		t.ownCores = &own
	}
}

// leaveCores undoes that.
func (t *tracer) leaveCores() {
	if t.ownCores != nil {
		_ = unix.SchedSetaffinity(0, t.ownCores)
	}
}
