package reader

import (
	"errors"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/pkg/mpi"
)

func TestDamageDoesNotHideWhatWasRead(t *testing.T) {
	damage := errors.New("damage")
	items, err := Collect(Yield(func() ([]int, error) { return []int{4, 5}, damage }))
	if !slices.Equal(items, []int{4, 5}) || !errors.Is(err, damage) {
		t.Errorf("got %v, %v", items, err)
	}
}

func TestNothingIsReadBeforeTheLoop(t *testing.T) {
	reads := 0
	items := Yield(func() ([]int, error) {
		reads++
		return []int{4, 5}, nil
	})
	if reads != 0 {
		t.Fatal("it has read already")
	}
	for range items {
		break
	}
	if reads != 1 {
		t.Errorf("it has read %d times", reads)
	}
}

func TestASecondVisitIsNoticed(t *testing.T) {
	visited := Visited{}
	got := []bool{visited.Add(0x10), visited.Add(0x20), visited.Add(0x10)}
	if !slices.Equal(got, []bool{true, true, false}) {
		t.Errorf("got %v", got)
	}
}

func TestTheMessagesOfOneSenderKeepTheirOrder(t *testing.T) {
	message := func(peer, tag mpi.Value) mpi.Operation {
		return mpi.Operation{Envelope: mpi.Envelope{Peer: peer, Tag: tag}}
	}
	got := BySender([]mpi.Operation{message(2, 9), message(1, 5), message(2, 3)})
	if !slices.Equal(got, []mpi.Operation{message(1, 5), message(2, 9), message(2, 3)}) {
		t.Errorf("got %v", got)
	}
}
