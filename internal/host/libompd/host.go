package libompd

import (
	"github.com/rankscope/rankscope/internal/host/frugal"
	"github.com/rankscope/rankscope/internal/host/protocol"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader/pthread"
	"github.com/rankscope/rankscope/pkg/target"
)

// Host is what OMPD's callbacks give of one process.
type Host interface {
	target.Target
	target.Symbols
}

// Extension is what a debugger can offer beyond the standard.
type Extension interface {
	// StopNumber changes whenever the process has run, or has been altered.
	StopNumber() uint64
	// Describe gives the modules, threads and registers, as a PROCESS of package protocol.
	Describe() ([]byte, error)
}

// source is a process as one kind of debugger gives it.
type source interface {
	// begin starts a look, and gives the target to read. That is the same target each time.
	begin() (target.Target, error)
	threads(*image.Image) ([]target.Thread, error)
	// hasChanged reports whether a new look could differ from the last.
	hasChanged() bool
}

func sourceOf(host Host, extension Extension) source {
	if extension == nil {
		journal := &journal{Host: host}
		return &standardSource{journal: journal, process: frugal.New(journal)}
	}
	return &extendedSource{extension: extension, process: protocol.NewDescribed(host)}
}

// standardSource has only OMPD's callbacks. None of them says that the process has run, so it keeps what a look has
// read, and reads that again.
type standardSource struct {
	journal *journal
	// process asks for little, which keeps the journal short.
	process *frugal.Target
}

func (s *standardSource) begin() (target.Target, error) {
	s.process.Forget()
	s.journal.clear()
	return s.process, nil
}

func (s *standardSource) threads(img *image.Image) ([]target.Thread, error) {
	return pthread.ListThreads(img)
}

func (s *standardSource) hasChanged() bool { return s.journal.hasChanged() }

// extendedSource also has an [Extension].
type extendedSource struct {
	extension Extension
	process   *protocol.Described
	// stop is the number of the one at which the last look was taken.
	stop uint64
}

func (s *extendedSource) begin() (target.Target, error) {
	s.stop = s.extension.StopNumber()
	description, err := s.extension.Describe()
	if err != nil {
		return nil, err
	}
	return s.process, s.process.Update(description)
}

func (s *extendedSource) threads(*image.Image) ([]target.Thread, error) { return s.process.Threads() }

func (s *extendedSource) hasChanged() bool { return s.extension.StopNumber() != s.stop }
