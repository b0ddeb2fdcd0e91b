package inspect

// This file gives a sample its place in the job.

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// addPlaceInJob takes the rank and the size from MPI, and from the
// launcher's variables where MPI does not know them (yet).
func (s *sample) addPlaceInJob() {
	result := &s.result
	s.identityFromLauncher().fillIn(result)
	if result.MPI == nil {
		return
	}
	info := result.MPI.Info
	result.Host = cmp.Or(result.Host, info.Host)
	isOneOfSeveral := result.JobSize > 1 || result.Rank > 0
	if isOneOfSeveral && info.Size == 1 {
		s.renumberWorldOfOne()
		return
	}
	if info.Rank >= 0 && info.Rank < snapshot.MaxRanks {
		result.Rank = info.Rank
	}
	if info.Size > 0 && info.Size <= snapshot.MaxRanks {
		result.JobSize = int(info.Size)
	}
	result.Job = cmp.Or(result.Job, info.Job)
}

// identityFromLauncher picks among the places in the process's variables, which it reads only once.
func (s *sample) identityFromLauncher() Identity {
	if s.places == nil {
		s.places = new(launchenv.Places(s.image.Environment(launchenv.Variables()...)))
	}
	usable := slices.DeleteFunc(slices.Clone(*s.places), func(place launchenv.Place) bool {
		return place.NeedsMPI && s.result.MPI == nil
	})
	if len(usable) == 0 {
		return Identity{}
	}
	settled := s.settledIdentity()
	fitting := slices.DeleteFunc(slices.Clone(usable), func(place launchenv.Place) bool {
		isOfOtherJob := settled.Job != "" && place.Namespace != "" && place.Namespace != settled.Job
		return !settled.HasRank || !place.Fits(settled.Rank, settled.JobSize) || isOfOtherJob
	})
	switch {
	case len(fitting) > 0:
		return identityAt(fitting[0])
	case settled.JobSize == 1:
		// Its finder knows it for a program of its own, which has only inherited a rank's variables.
		return settled
	default:
		return identityAt(usable[0])
	}
}

// settledIdentity is what the finder of the process knows, or else its MPI library.
func (s *sample) settledIdentity() Identity {
	state := s.result.MPI
	if s.known.HasRank || state == nil || state.Info.Size <= 1 {
		return s.known
	}
	return Identity{HasRank: true, Rank: int(state.Info.Rank), JobSize: int(state.Info.Size)}
}

func identityAt(place launchenv.Place) Identity {
	return Identity{HasRank: true, Rank: place.Rank, JobSize: place.Size, Job: place.Namespace}
}

// renumberWorldOfOne makes the library's rank 0 mean this process, and not the first of the launcher's.
func (s *sample) renumberWorldOfOne() {
	own := s.result.Rank
	onlyItself := s.builder.Group(&mpi.Group{Runs: []mpi.Run{{Count: 1, World: own}}})
	onlyFirst := s.builder.Group(&mpi.Group{Runs: []mpi.Run{{Count: 1}}})
	for i := range s.result.MPI.Communicators {
		comm := &s.result.MPI.Communicators[i]
		if comm.Local == onlyFirst {
			comm.Local = onlyItself
		}
		for _, queue := range []snapshot.Queue{comm.Sends, comm.Receives, comm.Unexpected} {
			for n := range queue.Items {
				renumberFirstRank(&queue.Items[n].Envelope, own)
				renumberFirstRank(queue.Items[n].Actual, own)
			}
		}
	}
}

func renumberFirstRank(envelope *mpi.Envelope, own mpi.Value) {
	if envelope != nil && envelope.PeerWorld == 0 {
		envelope.PeerWorld = own
	}
}
