package main

// #include "host.h"
import "C"

import (
	"strings"
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/mqs"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// textField is a text in one of the interface's structures.
type textField = [64]C.char

func storeCommunicator(out *C.mqs_communicator, comm *mqs.Communicator) {
	out.unique_id = C.mqs_taddr_t(comm.UniqueID)
	out.local_rank = C.mqs_tword_t(comm.Rank)
	out.size = C.mqs_tword_t(comm.Local.Size())
	out.name = toTextField(comm.Name)
}

// storeGroup writes the world rank of each member, or -1. The debugger has made room for all.
func storeGroup(out *C.int, group *mpi.Group) {
	ranks := unsafe.Slice(out, group.Size())
	for local, world := range group.Members() {
		if world.IsNumber() {
			ranks[local] = C.int(world)
		} else {
			ranks[local] = -1
		}
	}
}

func storeOperation(out *C.mqs_pending_operation, op mqs.Operation) {
	*out = C.mqs_pending_operation{
		status:              C.int(op.Status),
		desired_local_rank:  C.mqs_tword_t(op.Desired.LocalRank),
		desired_global_rank: C.mqs_tword_t(op.Desired.GlobalRank),
		tag_wild:            toFlag(op.TagWild),
		desired_tag:         C.mqs_tword_t(op.Desired.Tag),
		desired_length:      C.mqs_tword_t(op.Desired.Length),
		system_buffer:       toFlag(op.SystemBuffer),
		buffer:              C.mqs_taddr_t(op.Buffer),
		actual_local_rank:   C.mqs_tword_t(op.Actual.LocalRank),
		actual_global_rank:  C.mqs_tword_t(op.Actual.GlobalRank),
		actual_tag:          C.mqs_tword_t(op.Actual.Tag),
		actual_length:       C.mqs_tword_t(op.Actual.Length),
	}
	for i, note := range op.Notes {
		out.extra_text[i] = toTextField(note)
	}
}

// toTextField cuts a text so that a NUL follows it, and drops a character that the cut has split.
func toTextField(text string) textField {
	var field textField
	cut := text[:min(len(text), len(field)-1)]
	for i, b := range []byte(strings.ToValidUTF8(cut, "")) {
		field[i] = C.char(b)
	}
	return field
}

func toFlag(set bool) C.int {
	if set {
		return 1
	}
	return 0
}
