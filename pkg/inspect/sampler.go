package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Sampler takes passes over one job again and again. It keeps what it has found in each
// process, so a pass costs less than [Inspector.Look]. It is not safe for concurrent use.
type Sampler struct {
	capture *capture
	// lastFabric is when the fabric was last read, and lastFullPass when the helper threads and the libraries were.
	lastFabric, lastFullPass time.Time
}

const (
	fabricInterval = time.Second
	// A full pass costs three others. A process that runs the code of a new library is opened anew in any pass.
	fullPassInterval = 10 * time.Second
)

// NewSampler does not touch the processes yet.
func (in *Inspector) NewSampler(members []Member) *Sampler {
	return &Sampler{capture: in.newCapture(members)}
}

// Look takes one pass. Only about once a second does it have the fabric's counters, each of
// which is a query to the adapter. The helper threads of the processes that it has opened itself are rarer still.
func (s *Sampler) Look(ctx context.Context) (*snapshot.Snapshot, error) { return s.look(ctx, false) }

// LookAtStacks takes a pass as with [Options.OnlyStacks], which never has the fabric or known helper threads.
func (s *Sampler) LookAtStacks(ctx context.Context) (*snapshot.Snapshot, error) {
	return s.look(ctx, true)
}

func (s *Sampler) look(ctx context.Context, onlyStacks bool) (*snapshot.Snapshot, error) {
	c := s.capture
	c.builder = &snapshot.Builder{}
	for _, m := range c.members {
		m.wantsOnlyStacks = onlyStacks
		// A reader that was set up before its library was may have found too little.
		if m.process != nil && m.process.mpiWasStarting {
			m.process = nil
		}
	}

	if !onlyStacks && s.needsFullPass() {
		s.lastFullPass = time.Now()
		c.forgetHelpersAndLibraries()
	}
	for _, m := range c.members {
		m.skipHelperThreads()
	}
	var err error
	if !onlyStacks && time.Since(s.lastFabric) >= fabricInterval {
		s.lastFabric = time.Now()
		err = c.addFirstPass(ctx)
	} else {
		err = c.addLightPass(ctx)
	}
	if err != nil {
		// A reader may have kept the errors of a cancelled pass.
		for _, m := range c.members {
			m.process = nil
		}
		return nil, err
	}
	return c.snapshot(), nil
}

// needsFullPass comes sooner while a process may yet load its runtime, as a script does.
func (s *Sampler) needsFullPass() bool {
	lacksRuntime := func(m *member) bool { return m.process != nil && len(m.process.readers.ofParallelRuntimes()) == 0 }
	age := time.Since(s.lastFullPass)
	return age >= fullPassInterval || age >= fabricInterval && slices.ContainsFunc(s.capture.members, lacksRuntime)
}

// forgetHelpersAndLibraries has the next pass find new libraries, and learn anew which threads are helpers.
func (c *capture) forgetHelpersAndLibraries() {
	for _, m := range c.members {
		if m.process != nil && m.process.image.Outdated() {
			m.process = nil
		}
		if m.process != nil {
			m.process.helperThreads = nil
		}
	}
}

// addLightPass leaves out the fabric, and all else that lies around the processes.
func (c *capture) addLightPass(ctx context.Context) error {
	processes, err := c.sampleRequiringOne(ctx)
	if err != nil {
		return err
	}
	return c.builder.AddPass(processes)
}

// skipHelperThreads has the next stop skip just the helpers that are known now. It changes no caller's target.
func (m *member) skipHelperThreads() {
	skipper, ok := m.target.(threadSkipper)
	if !ok || !m.ownsTarget() {
		return
	}
	var helpers []int
	if m.process != nil {
		helpers = m.process.helperThreads
	}
	skipper.PassOver(helpers)
}
