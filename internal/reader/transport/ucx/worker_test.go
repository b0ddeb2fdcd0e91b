package ucx

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Where newHeap puts its objects. The offsets inside them are those of UCX 1.13's DWARF.
const (
	heapStart = 0x100000

	workerAt            = heapStart
	poolAt              = workerAt + 200
	matcherAt           = workerAt + 880
	poolDataAt          = heapStart + 0x1000
	poolNameAt          = heapStart + 0x1100
	endpointAt          = heapStart + 0x1200
	messageAt           = heapStart + 0x1300
	bucketsAt           = heapStart + 0x2000
	unexpectedBucketsAt = heapStart + 0x9000
	chunkAt             = heapStart + 0xe000

	stride     = 320
	exactAt    = chunkAt + 64
	wildcardAt = exactAt + stride
	sendAt     = wildcardAt + stride
	matchedAt  = sendAt + stride
)

// heap is a target with one piece of memory.
type heap [0x10000]byte

func (h *heap) Arch() target.Arch { return target.AMD64 }

func (h *heap) ReadMemory(p []byte, address target.Address) error {
	offset := uint64(address) - heapStart
	if offset >= uint64(len(h)) || copy(p, h[offset:]) < len(p) {
		return target.ErrUnreadable
	}
	return nil
}

func (h *heap) put(address uint64, words ...uint64) {
	for i, value := range words {
		binary.LittleEndian.PutUint64(h[address-heapStart+8*uint64(i):], value)
	}
}

// newHeap has a worker with two pending receives, a matched one, a send and an unexpected rendezvous.
func newHeap() *heap {
	h := &heap{}
	for i := range uint64(bucketCount) {
		h.put(bucketsAt+24*i+8, bucketsAt+24*i)
		h.put(unexpectedBucketsAt+16*i, unexpectedBucketsAt+16*i, unexpectedBucketsAt+16*i)
	}
	h.put(poolAt, 0, poolDataAt)
	h.put(poolDataAt, 300, 64, 8, 0, 0, chunkAt, 0, poolNameAt)
	copy(h[poolNameAt-heapStart:], "ucp_requests")
	h.put(chunkAt, 0, exactAt-8, 5)

	receive := func(at, tag, mask, number uint64) {
		h.put(at-8, poolAt, 1<<17<<32)
		h.put(at+32, 0xb0f, 0, 12)
		h.put(at+112, workerAt)
		h.put(at+192, tag, mask, number)
	}
	receive(exactAt, 11, math.MaxUint64, 5)
	receive(wildcardAt, 12, 0xff, 6)
	receive(matchedAt, 13, math.MaxUint64, 1)
	h.put(bucketsAt+24*11, exactAt+24, exactAt+24)
	h.put(matcherAt, wildcardAt+24, wildcardAt+24, 0, bucketsAt, 7, 2, messageAt+16, messageAt+16, unexpectedBucketsAt)

	h.put(endpointAt, workerAt)
	h.put(sendAt-8, poolAt, (1<<14|1<<8)<<32, 0x1d, 0, endpointAt, 0xb0f, 0, 4096)
	h.put(sendAt+176, 21)

	h.put(messageAt+16, matcherAt+48, matcherAt+48, 41<<32|60, 1<<6)
	h.put(messageAt+48, 22, 0, 0x5e, 0, 1<<20)
	return h
}

func openLibrary(t *testing.T, h *heap) *Library {
	t.Helper()
	img, err := image.New(h, &image.Files{})
	if err != nil {
		t.Fatal(err)
	}
	table := layout.Table{Entries: derive(debianEvidence()).Entries}
	return &Library{Process: reader.Process{Image: img}, fields: bindFields(table)}
}

func findWorker(t *testing.T, h *heap) Worker {
	t.Helper()
	worker, ok := openLibrary(t, h).WorkerAt(workerAt)
	if !ok {
		t.Fatal("the worker is not recognised")
	}
	return worker
}

// row is the part of an entry that the tests compare.
type row struct {
	Word, Mask      uint64
	Status          mpi.Status
	Mode            mpi.Mode
	Bytes           mpi.Value
	Request, Sender target.Address
}

func rows(entries []transport.Entry) []row {
	var list []row
	for _, e := range entries {
		list = append(list, row{
			Word: e.Word, Mask: e.Mask, Status: e.Status, Mode: e.Mode,
			Bytes: e.Bytes, Request: e.Request, Sender: e.SenderRequest,
		})
	}
	return list
}

func TestAWorkerGivesItsSendsThenItsReceivesInOrderThenItsMessages(t *testing.T) {
	const all, size = math.MaxUint64, 272
	worker := findWorker(t, newHeap())
	queues, err := worker.Entries()
	if err != nil {
		t.Fatal(err)
	}
	want := []row{
		{
			Word: 21, Mask: all, Status: mpi.Pending, Bytes: 4096, Request: sendAt + size,
			Mode: mpi.Synchronous, Sender: 0x1d,
		},
		{Word: 11, Mask: all, Status: mpi.Pending, Bytes: 12, Request: exactAt + size},
		{Word: 12, Mask: 0xff, Status: mpi.Pending, Bytes: 12, Request: wildcardAt + size},
		{Word: 13, Mask: all, Status: mpi.Matched, Bytes: 12, Request: matchedAt + size},
		{Word: 22, Mask: all, Status: mpi.Pending, Bytes: 1 << 20, Request: messageAt, Sender: 0x5e},
	}
	if diff := cmp.Diff(want, rows(queues.All())); diff != "" {
		t.Error(diff)
	}
	if progress, err := worker.Progress(); err != nil || progress.Posted != 7 {
		t.Errorf("the progress is %+v (%v)", progress, err)
	}
}

func TestAnImpossibleValueEndsTheWalkWithItsCause(t *testing.T) {
	for cause, damage := range map[string]func(*heap){
		"does not reach its tail": func(h *heap) {
			h.put(bucketsAt+24*11+8, 8)
			h.put(exactAt+24, exactAt+24)
		},
		"another worker":              func(h *heap) { h.put(exactAt+112, endpointAt) },
		"does not suit":               func(h *heap) { h.put(exactAt+200, 5) },
		"ever posted":                 func(h *heap) { h.put(exactAt+208, 8) },
		"differs from the number":     func(h *heap) { h.put(matcherAt+40, 3) },
		"form a circle":               func(h *heap) { h.put(chunkAt, chunkAt) },
		"num_elems":                   func(h *heap) { h.put(chunkAt+16, 0) },
		"do not follow their chunk":   func(h *heap) { h.put(chunkAt+8, exactAt) },
		"not that of a request":       func(h *heap) { h.put(poolDataAt, 0) },
		"not the size of a cache":     func(h *heap) { h.put(poolDataAt+8, 8) },
		"does not lead back":          func(h *heap) { h.put(messageAt+24, messageAt+16) },
		"name no protocol":            func(h *heap) { h.put(messageAt+40, 0) },
		"does not fit the fragment":   func(h *heap) { h.put(messageAt+32, 41<<32|40) },
		"outside the header":          func(h *heap) { h.put(messageAt+32, 33<<32|60) },
		"ucp_rndv_rts_hdr_t.size of ": func(h *heap) { h.put(messageAt+80, 1<<60) },
	} {
		h := newHeap()
		damage(h)
		_, err := findWorker(t, h).Entries()
		if !errors.Is(err, mpi.ErrInconsistent) || !strings.Contains(err.Error(), cause) {
			t.Errorf("the error is %v, and should say %q", err, cause)
		}
	}
}

func TestAReceiveWhoseNumberIsNotYetCountedIsAccepted(t *testing.T) {
	h := newHeap()
	h.put(matcherAt+32, 6)
	if _, err := findWorker(t, h).Entries(); err != nil {
		t.Error(err)
	}
}

func TestOnlyMemoryWithAMatcherAndThePoolIsAWorker(t *testing.T) {
	for name, damage := range map[string]func(*heap){
		"another pool":   func(h *heap) { copy(h[poolNameAt-heapStart:], "ucp_rkeys") },
		"a wrong bucket": func(h *heap) { h.put(unexpectedBucketsAt, 0) },
	} {
		h := newHeap()
		damage(h)
		if _, ok := openLibrary(t, h).WorkerAt(workerAt); ok {
			t.Errorf("%s passes for a worker", name)
		}
	}
}

func TestTwoPointersToOneWorkerCountOnce(t *testing.T) {
	library := openLibrary(t, newHeap())
	first, _ := library.WorkerAt(workerAt)
	second, _ := library.WorkerAt(workerAt + 16)
	if got := Distinct([]Worker{first, second}); len(got) != 1 || got[0].Address != workerAt+16 {
		t.Errorf("the workers are %+v", got)
	}
}

func TestAProtocolsNameTellsWhetherItSendsATag(t *testing.T) {
	for _, test := range []struct {
		name   string
		mode   mpi.Mode
		hasTag bool
	}{
		{name: "egr/multi/bcopy", mode: mpi.Standard, hasTag: true},
		{name: "egrsnc/multi/bcopy", mode: mpi.Synchronous, hasTag: true},
		{name: "tag/rndv", hasTag: true},
		{name: "rndv/get/zcopy"},
	} {
		if mode, hasTag := protocolMode(test.name); mode != test.mode || hasTag != test.hasTag {
			t.Errorf("%s has the mode %v, and a tag: %t", test.name, mode, hasTag)
		}
	}
}
