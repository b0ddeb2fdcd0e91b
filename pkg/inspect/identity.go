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
	if result.IgnoresLauncher() {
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
	isUsable := func(place launchenv.Place) bool { return !place.NeedsMPI || s.result.MPI != nil }
	i := slices.IndexFunc(*s.places, isUsable)
	if i < 0 {
		return Identity{}
	}
	settled := s.known
	if state := s.result.MPI; !settled.HasRank && state != nil && state.Info.Size > 1 {
		settled = Identity{HasRank: true, Rank: int(state.Info.Rank), JobSize: int(state.Info.Size)}
	}
	isSettled := func(place launchenv.Place) bool { return settled.HasRank && place.Fits(settled.Rank, settled.JobSize) }
	if fitting := slices.IndexFunc(*s.places, isSettled); fitting >= 0 {
		i = fitting
	}
	place := (*s.places)[i]
	if settled.HasRank && settled.JobSize == 1 && !isSettled(place) {
		// Its finder knows it for a program of its own, which has only inherited a rank's variables.
		return settled
	}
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
