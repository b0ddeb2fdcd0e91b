package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Headline gives "4 ranks on 1 node, Open MPI 4.1.4 (ob1)."
func Headline(s *snapshot.Snapshot) string {
	s = s.United()
	var hosts orderedSet[string]
	var library, openMP, distributed string
	processes := s.Latest()
	for i := range processes {
		process := &processes[i]
		if process.Host != "" {
			hosts.add(process.Host)
		}
		if process.OpenMP != nil && process.OpenMP.Info.Started {
			openMP = process.OpenMP.Info.Implementation
		}
		if process.Distributed != nil {
			distributed = max(distributed, distributedText(process.Distributed))
		}
		// Not every rank shows its transport, so the search goes on until one does.
		namesTransport := strings.HasSuffix(library, ")")
		if process.MPI != nil && !namesTransport {
			library = libraryText(&process.MPI.Info)
		}
	}
	library = cmp.Or(distributed, library)
	text := sizeText(s)
	if worlds := s.Worlds(); worlds != nil {
		text += " in " + Count(len(worlds), "world", "worlds")
	}
	if len(hosts.items) > 0 {
		text += " on " + Count(len(hosts.items), "node", "nodes")
	}
	if library != "" && openMP != "" {
		return text + ", " + library + " and " + openMP + "."
	}
	return text + ", " + cmp.Or(library, openMP, "no MPI") + "."
}

func libraryText(info *mpi.Info) string {
	text := strings.TrimSpace(info.Implementation + " " + info.Version)
	if info.Transport != "" {
		text += " (" + info.Transport + ")"
	}
	return text
}

func sizeText(s *snapshot.Snapshot) string {
	size := s.Size()
	missing := len(s.MissingRanks())
	switch {
	case missing > 0:
		return fmt.Sprintf("%d of %d ranks", size-missing, size)
	case size > 0:
		return Count(size, "rank", "ranks")
	default:
		return Count(len(s.Latest()), "process", "processes")
	}
}
