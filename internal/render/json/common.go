package json

import (
	"cmp"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// jobKeys start every document about a whole job.
type jobKeys struct {
	Schema       int     `json:"schema"`
	Size         *int    `json:"size"`
	MissingRanks []int   `json:"missing_ranks"`
	Worlds       []world `json:"worlds,omitzero"`
}

func newJobKeys(s *snapshot.Snapshot) jobKeys {
	missing := s.United().MissingRanks()
	keys := jobKeys{
		Schema:       Schema,
		Size:         orNull(s.Size()),
		MissingRanks: orEmpty(rankset.OfWorld(0, missing)),
		Worlds:       newWorlds(s.Worlds(), missing),
	}
	if keys.Worlds != nil {
		keys.Size = orNull(keys.Worlds[0].Size)
	}
	return keys
}

// processKeys start every element of "processes".
type processKeys struct {
	rankKeys
	PID    *int    `json:"pid"`
	Host   *string `json:"host"`
	Exited bool    `json:"exited"`
	Crash  *crash  `json:"crash"`
}

func newProcessKeys(process *snapshot.Process) processKeys {
	return processKeys{
		rankKeys: newRankKeys(process.Rank),
		PID:      orNull(process.PID),
		Host:     orNull(process.Host),
		Exited:   process.State == snapshot.Exited,
		Crash:    newCrash(process),
	}
}

type crash struct {
	Signal   string  `json:"signal"`
	OSThread int     `json:"os_tid"`
	Frame    int     `json:"frame"`
	Address  *string `json:"address"`
	// InHandler says that the process has not died of it.
	InHandler bool `json:"in_handler"`
}

func newCrash(process *snapshot.Process) *crash {
	c := process.AnyCrash()
	if c == nil {
		return nil
	}
	object := &crash{Signal: c.Signal, OSThread: c.Thread, Frame: c.Frame, InHandler: process.Crash == nil}
	if c.Fault {
		object.Address = new(c.Address.String())
	}
	return object
}

// siteKeys give a place in the source.
type siteKeys struct {
	Function *string `json:"function"`
	File     *string `json:"file"`
	Line     *int    `json:"line"`
}

func newSiteKeys(site snapshot.Site) siteKeys {
	return siteKeys{Function: orNull(site.Function), File: orNull(site.File), Line: orNull(site.Line)}
}

// libraryKeys say what the line of a site has called.
type libraryKeys struct {
	LibraryCall *string `json:"library_call"`
	PythonCall  *string `json:"python_call"`
}

func newLibraryKeys(call snapshot.LibraryCall) libraryKeys {
	return libraryKeys{LibraryCall: orNull(cmp.Or(call.Compiled, call.Script)), PythonCall: orNull(call.Script)}
}

// outcomeKeys say how much of a list could be read.
type outcomeKeys struct {
	State  snapshot.Completeness `json:"state"`
	Reason *string               `json:"reason"`
}

func newOutcomeKeys(outcome snapshot.Outcome) outcomeKeys {
	return outcomeKeys{State: outcome.State, Reason: orNull(outcome.Reason)}
}
