package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/layout"
)

// This is stricter than the shift experiment: an answer that says it is partial must not hold a wrong value either.
func TestATableWithWrongRequestsNeverGivesAWrongValue(t *testing.T) {
	testjob.OnlyExhaustive(t)
	builds := testjob.Tiered([]testjob.MPI{testjob.MPICH("mpich-4.2")},
		testjob.MPICH("mpich-3.4.3"), testjob.MPICH("debian-mpich"), testjob.MPICH("mpich-4.3"), testjob.StandardABI())
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		s := queuesOn(build, "mpich", "mpich.md")
		job := s.start(t)
		job.Stop()
		table := shownLayout(t, s.runtime, firstRank(job))
		right := entriesOf(t, s.answerWith(t, job, table))
		same(t, "entries with the right table", len(knownQueues()), len(right))
		for change, wrong := range wrongRequests(table) {
			answer := s.answerWith(t, job, wrong)
			entries := entriesOf(t, answer)
			if answer.isComplete() && len(entries) != len(right) {
				t.Errorf("%s: %d of %d entries are called complete", change, len(entries), len(right))
			}
			for _, entry := range entries {
				if !slices.ContainsFunc(right, entry.agreesWith) {
					t.Errorf("%s: no operation is %v", change, entry)
				}
			}
		}
	})
}

// wrongRequests changes each member of a request in turn: it is left out, moved alone, and moved with the later ones.
func wrongRequests(table layout.Table) map[string]layout.Table {
	changed := map[string]layout.Table{}
	change := func(name string, edit func(entries map[string]layout.Entry)) {
		wrong := table
		wrong.Entries = maps.Clone(table.Entries)
		edit(wrong.Entries)
		changed[name] = wrong
	}
	ofRequest := slices.DeleteFunc(members(table), func(member string) bool { return !isOfRequest(member) })
	for _, member := range ofRequest {
		change("without "+member, func(entries map[string]layout.Entry) { delete(entries, member) })
		later := slices.DeleteFunc(slices.Clone(ofRequest), func(other string) bool {
			sameObject := isOfExtension(other) == isOfExtension(member)
			return !sameObject || table.Entries[other].Offset < table.Entries[member].Offset
		})
		for _, distance := range testjob.Tiered([]int64{16}, -24, -8, -4, 4, 8) {
			change(fmt.Sprintf("%s moved by %d", member, distance), moving([]string{member}, distance))
			change(fmt.Sprintf("%s and later ones moved by %d", member, distance), moving(later, distance))
		}
	}
	return changed
}

func isOfExtension(member string) bool { return strings.HasPrefix(member, "MPIDIG_req_ext_t.") }

func isOfRequest(member string) bool {
	structure, _, _ := strings.Cut(member, ".")
	return strings.Contains(strings.ToLower(structure), "req")
}

func moving(members []string, distance int64) func(map[string]layout.Entry) {
	return func(entries map[string]layout.Entry) {
		for _, member := range members {
			entry := entries[member]
			entry.Offset += distance
			entries[member] = entry
		}
	}
}

// shownEntry has the columns of [full], in which a value that is not known is "?" or "-".
type shownEntry []string

func entriesOf(t *testing.T, answer shiftedAnswer) []shownEntry {
	var document queuesDocument
	must(t, json.Unmarshal(answer.document, &document))
	var entries []shownEntry
	for _, row := range document.rows(full) {
		if columns := strings.Fields(row); len(columns) > bufferColumn {
			entries = append(entries, columns)
		}
	}
	return entries
}

func (e shownEntry) agreesWith(right shownEntry) bool {
	return slices.EqualFunc(e, right, func(shown, value string) bool {
		return shown == value || shown == "?" || shown == "-"
	})
}

func TestAReleasedLayoutOfMPICHStillServes(t *testing.T) {
	t.Setenv(noBuiltInLayouts, "1")
	job := cases.Find(t, "queues").StartOn(t, testjob.MPICH("debian-mpich"))
	expectRows(t, knownQueues(), brief, job.Target(), "--layout", testjob.Source("format1/mpich.layout.json"))
}

// A table that lacks something must never give less than no table does.
func TestATableWithAGapStillGivesTheVerdictOfTheCalls(t *testing.T) {
	c := cases.Find(t, "tag_mismatch")
	job := c.StartOn(t, testjob.MPICH("mpich-4.2"))
	table := shownLayout(t, "mpich", job.Target())
	for _, missing := range []string{"MPIDI_Devreq_t.type", "free_cells_turn"} {
		reduced := table
		reduced.Entries = maps.Clone(table.Entries)
		delete(reduced.Entries, missing)
		document, r := ask[cases.Why](t, "why", job.Target(), "--layout", saveLayout(t, reduced))
		same(t, "warnings", "", r.stderr)
		must(t, answer{Verdict: c.Answer.Verdict, Culprits: c.Answer.Culprits}.Check(document, r.status))
	}
}
