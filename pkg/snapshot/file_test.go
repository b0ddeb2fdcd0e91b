package snapshot

import (
	"bufio"
	"bytes"
	"errors"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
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

// fill gives every field of every type a value, drawn from few enough that processes are often alike.
func fill(t *rapid.T, v reflect.Value) {
	draw := func(n int) int { return rapid.IntRange(0, n).Draw(t, "choice") }
	number := func() int64 { return []int64{0, 1, -70, 1 << 40, 1<<40 + 4096, math.MinInt64, math.MaxInt64}[draw(6)] }
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf([]time.Time{{}, time.Unix(1e9, 7)}[draw(1)]))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(t, v.Field(i))
		}
	case v.Kind() == reflect.Slice:
		for i := range draw(2) {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			if i == 0 || draw(1) == 0 {
				fill(t, v.Index(i))
			} else {
				v.Index(i).Set(v.Index(0))
			}
		}
	case v.Kind() == reflect.Pointer:
		if draw(2) > 0 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(t, v.Elem())
		}
	case v.Kind() == reflect.String:
		v.SetString([]string{"", "a", "größe"}[draw(2)])
	case v.Kind() == reflect.Bool:
		v.SetBool(draw(1) == 1)
	case v.CanInt():
		v.SetInt(number())
	default:
		v.SetUint(uint64(number()))
	}
}

func TestEveryFieldSurvivesTheEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Snapshot
		var stream bytes.Buffer
		fill(t, reflect.ValueOf(&s).Elem())
		if err := s.encode(&stream); err != nil {
			t.Fatal(err)
		}
		again, err := decode(bufio.NewReader(&stream), &allowance{})
		if diff := cmp.Diff(&s, again, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("%v: %s", err, diff)
		}
	})
}

func TestDamageBehindTheChecksumIsRefusedOrHarmless(t *testing.T) {
	_, s := shipped(t)
	var stream bytes.Buffer
	if err := s.encode(&stream); err != nil {
		t.Fatal(err)
	}
	refused := 0
	for i := range stream.Len() {
		spoiled := slices.Clone(stream.Bytes())
		spoiled[i] ^= 0x81 << (i % 7)
		if got, err := decode(bufio.NewReader(bytes.NewReader(spoiled)), &allowance{}); err != nil || got.validate() != nil {
			refused++
		} else {
			got.Join()
		}
	}
	if refused == 0 {
		t.Error("nothing was refused")
	}
}
