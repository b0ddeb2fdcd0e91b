package openmpi

// drainer is a PML that counts no messages, but whose transport shows whether any waits to be taken.
type drainer interface {
	// isDrained is [mpi.Info.Drained].
	isDrained() bool
}

// transportIsDrained must not share the name of the method above: each PML embeds the library, and would inherit it.
func (r *library) transportIsDrained() bool {
	pml, shows := r.pml.(drainer)
	return shows && pml.isDrained() && r.readRequests().err == nil
}

func (p *pmlUCX) isDrained() bool {
	if p.findWorker() != nil {
		return false
	}
	progress, err := p.worker.Progress()
	return err == nil && progress.Drained
}
