package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// headline gives "4 ranks on 1 node, Open MPI 4.1.4 (ob1)."
func headline(s *snapshot.Snapshot) string {
	hosts, library, threading := map[string]bool{}, "", ""
	for i := range s.Latest() {
		p := &s.Latest()[i]
		if p.Host != "" {
			hosts[p.Host] = true
		}
		if p.OpenMP != nil && p.OpenMP.Info.Started {
			threading = p.OpenMP.Info.Implementation
		}
		if p.MPI != nil && !strings.HasSuffix(library, ")") {
			if library = strings.TrimSpace(p.MPI.Info.Implementation + " " + p.MPI.Info.Version); p.MPI.Info.Transport != "" {
				library += " (" + p.MPI.Info.Transport + ")"
			}
		}
	}
	text := count(len(s.Latest()), "process", "processes")
	if size, missing := s.Size(), len(s.MissingRanks()); missing > 0 {
		text = fmt.Sprintf("%d of %d ranks", size-missing, size)
	} else if size > 0 {
		text = count(size, "rank", "ranks")
	}
	if len(hosts) > 0 {
		text += " on " + count(len(hosts), "node", "nodes")
	}
	if library != "" && threading != "" {
		library += " and " + threading
	}
	return text + ", " + cmp.Or(library, threading, "no MPI") + "."
}

// crashes come before anything else that a view shows.
func (p *page) crashes(s *snapshot.Snapshot) {
	const shown = 4
	found := 0
	for i := range s.Latest() {
		if process := &s.Latest()[i]; process.Crash != nil {
			if found++; found <= shown {
				p.line(red, diagnose.DescribeCrash(s, process))
			}
		}
	}
	if found > shown {
		p.line(red, fmt.Sprintf("%d more have crashed.", found-shown))
	}
}

func (p *page) missing(s *snapshot.Snapshot) {
	if missing := s.MissingRanks(); len(missing) > 0 {
		p.paragraph(yellow, "Missing: "+rankset.Named("rank", missing)+".")
	}
}

// Warnings gives each problem once, with the ranks that have it.
func Warnings(s *snapshot.Snapshot, most int) (warnings []string) {
	var problems grouped[string, []int]
	for i := range s.Latest() {
		p := &s.Latest()[i]
		for _, problem := range p.Problems {
			if ranks := problems.at(problem); p.Rank.IsNumber() {
				*ranks = append(*ranks, int(p.Rank))
			}
		}
	}
	for _, problem := range problems.keys[:min(len(problems.keys), most)] {
		if ranks := *problems.values[problem]; len(ranks) > 0 {
			problem = rankset.Named("rank", rankset.Sorted(ranks)) + ": " + problem
		}
		warnings = append(warnings, problem)
	}
	if len(problems.keys) > most {
		warnings = append(warnings, fmt.Sprintf("there are %d more warnings", len(problems.keys)-most))
	}
	return warnings
}
