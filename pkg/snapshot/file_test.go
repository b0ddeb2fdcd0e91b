package snapshot

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func shipped(t *testing.T) ([]byte, *Snapshot) {
	t.Helper()
	data, err := os.ReadFile("../../examples/halo.snapshot")
	if err != nil {
		t.Fatal(err)
	}
	s, err := Read(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return data, s
}

func rewritten(t *testing.T, s *Snapshot) (*Snapshot, error) {
	t.Helper()
	var file bytes.Buffer
	if err := s.Write(&file); err != nil {
		t.Fatal(err)
	}
	return Read(&file)
}

func TestASnapshotSurvivesSaving(t *testing.T) {
	_, s := shipped(t)
	again, err := rewritten(t, s)
	if diff := cmp.Diff(s, again); diff != "" {
		t.Errorf("%v: %s", err, diff)
	}
}

func TestADamagedFileNeverGivesOtherContent(t *testing.T) {
	data, want := shipped(t)
	for i := range data {
		if _, err := Read(bytes.NewReader(data[:i])); err == nil {
			t.Fatalf("the first %d bytes were accepted", i)
		}
		flipped := slices.Clone(data)
		flipped[i] ^= 1 << (i % 8)
		if got, err := Read(bytes.NewReader(flipped)); err == nil && !cmp.Equal(want, got) {
			t.Fatalf("a flipped bit in byte %d changed the content", i)
		}
	}
}

func TestReferencesThatLeadNowhereAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Snapshot){
		"stack":  func(s *Snapshot) { s.Latest()[0].Threads[0].Stack = len(s.Stacks) },
		"group":  func(s *Snapshot) { s.Latest()[0].MPI.Communicators[0].Local = -1 },
		"rank":   func(s *Snapshot) { s.Latest()[3].Rank = 1 << 40 },
		"member": func(s *Snapshot) { s.Groups[0].Runs[0].Count = -1 },
	} {
		_, s := shipped(t)
		spoil(s)
		if _, err := rewritten(t, s); err == nil {
			t.Errorf("an impossible %s was accepted", name)
		}
	}
}

func TestMergingRefusesARankTwiceAndAnotherJob(t *testing.T) {
	half := func(from int, job string) *Snapshot {
		_, s := shipped(t)
		s.Passes = []Pass{{Processes: s.Latest()[from : from+2]}}
		s.Latest()[0].Job, s.Latest()[1].Job = job, job
		return s
	}
	if merged, err := Merge(half(2, "a"), half(0, "a")); err != nil || merged.MissingRanks() != nil {
		t.Errorf("the halves do not merge: %v", err)
	}
	for _, other := range []*Snapshot{half(1, "a"), half(2, "b")} {
		if _, err := Merge(half(0, "a"), other); !errors.Is(err, ErrDifferentJobs) {
			t.Errorf("the error is %v", err)
		}
	}
}
