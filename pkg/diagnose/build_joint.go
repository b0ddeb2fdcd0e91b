package diagnose

import "github.com/rankscope/rankscope/pkg/mpi"

// waitWithoutCommunicator is for a call that has stood still, and of which nothing is known to need another rank. It
// returns nil if nothing can be said.
//
// Evidence: there is none, so the call can still act. It is blamed on the ranks that are late, and the verdict is
// unknown if none is.
func (b *builder) waitWithoutCommunicator(t *thread) *node {
	if t.innerCall().IsLocal() || !t.mostlyIdle() || !b.anyThreadMayBeLate() {
		return nil
	}
	opaque := b.addSink(sinkOpaque, t.process, "")
	opaque.thread = t
	return b.unlessExplained(opaque, b.lateRanks())
}

func (b *builder) anyThreadMayBeLate() bool {
	if b.hasLateThread == nil {
		b.hasLateThread = new(false)
		for t := range b.threads {
			*b.hasLateThread = *b.hasLateThread || t.mayBeLate()
		}
	}
	return *b.hasLateThread
}

// mayBeLate reports whether the thread does anything but wait in MPI. It may poll, for example.
func (t *thread) mayBeLate() bool {
	if t.Call == nil {
		return true
	}
	return t.Call.State != mpi.CallWaiting && t.Call.State != mpi.CallUnknown
}
