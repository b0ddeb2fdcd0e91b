//go:build !linux

package jobcontrol

// catchSignals has nothing to do where no process can be held.
func (*gate) catchSignals() {}
