package inspect

// This file records that a Python script has ended, and its exception.

import (
	"strings"

	"github.com/rankscope/rankscope/internal/proc/usersite"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// readScript gives nil if the process has no script, or nothing is wrong with it.
func (s *sample) readScript() *snapshot.Script {
	if len(s.stacks) == 0 {
		return nil
	}
	ending, hasEnded := s.readers.interpreter.Ending(s.stacks[0], s.threads[0].script)
	if !hasEnded {
		return s.readHandledException()
	}
	return &snapshot.Script{
		Ended:         true,
		Status:        ending.Status,
		HasStatus:     ending.HasStatus,
		ByExit:        ending.ByExit,
		AwaitsThreads: ending.AwaitsThreads,
		Exception:     s.describeException(ending.Exception),
	}
}

func (s *sample) readHandledException() *snapshot.Script {
	for i := range s.threads {
		state := &s.threads[i]
		if !state.inMPI {
			continue
		}
		if handled := s.readers.interpreter.Handled(state.script); handled.Type != "" {
			return &snapshot.Script{Exception: s.describeException(handled), Handler: s.stacks[i].Thread.ID}
		}
	}
	return nil
}

func (s *sample) describeException(raised exception) snapshot.Exception {
	described := snapshot.Exception{Type: raised.Type, Message: raised.Message}
	frames := make([]usersite.Frame, len(raised.Traceback))
	for i, location := range raised.Traceback {
		frames[i] = usersite.Frame{Location: location, Kind: usersite.Script}
		// Cython gives its compiled functions entries too, with paths that do not show where they are installed.
		if strings.HasSuffix(location.File, ".pyx") || strings.HasSuffix(location.File, ".pxi") {
			frames[i].Kind = usersite.Runtime
		}
	}
	if place := usersite.Find(frames, s.executablePath()); place.Site != usersite.None {
		described.Site = snapshot.Site(raised.Traceback[place.Site])
	}
	return described
}
