package openmpi

// drainer is a PML that counts no messages, but whose transport shows whether any waits to be taken.
type drainer interface {
	// isDrained is [mpi.Info.Drained].
	isDrained() bool
}

func (r *library) isDrained() bool {
	pml, shows := r.pml.(drainer)
	return shows && r.readRequests().err == nil && pml.isDrained()
}

func (p *pmlUCX) isDrained() bool {
	if p.findWorker() != nil {
		return false
	}
	progress, err := p.worker.Progress()
	return err == nil && progress.Drained
}
