package inspect

import (
	"errors"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// noteOutcome says how much of a list was read, given the number of its items and the reader's error.
// Any error that is not a known limit of the reader marks the sample as inconsistent.
func (s *sample) noteOutcome(items int, err error) snapshot.Outcome {
	unsupported := errors.Is(err, mpi.ErrUnsupported) || errors.Is(err, ompd.ErrUnsupported)
	switch {
	case err == nil:
		return snapshot.Outcome{State: snapshot.Complete}
	case errors.Is(err, mpi.ErrPartial):
		reason := strings.TrimPrefix(err.Error(), mpi.ErrPartial.Error()+": ")
		return snapshot.Outcome{State: snapshot.Partial, Reason: reason}
	case unsupported && items == 0:
		return snapshot.Outcome{State: snapshot.Unsupported, Reason: err.Error()}
	case unsupported:
		return snapshot.Outcome{State: snapshot.Partial, Reason: err.Error()}
	default:
		s.inconsistent = true
		return failedOutcome(items, err)
	}
}

func failedOutcome(items int, err error) snapshot.Outcome {
	if items == 0 {
		return snapshot.Outcome{State: snapshot.NotReadable, Reason: err.Error()}
	}
	return snapshot.Outcome{State: snapshot.Partial, Reason: err.Error()}
}

// distrustListsIfMemoryIsUnsaved lets no list pass for complete if the sample has
// met memory that a core lacks. A reader may have taken that for an absence.
func (s *sample) distrustListsIfMemoryIsUnsaved() {
	err := s.image.UnsavedError()
	if err == nil {
		return
	}
	if state := s.result.MPI; state != nil {
		state.Outcome = failedOutcome(len(state.Communicators), err)
		for _, comm := range state.Communicators {
			for _, queue := range []snapshot.Queue{comm.Sends, comm.Receives, comm.Unexpected} {
				*queue.Outcome = failedOutcome(len(queue.Items), err)
			}
		}
	}
	if s.openMP != nil {
		s.openMPOutcome = failedOutcome(len(s.openMP.Threads), err)
	}
}
