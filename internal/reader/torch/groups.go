package torch

// This file says for which ranks a call waits. The parameters `group`, `src` and `dst` are public. The table of groups
// is not, so without it the members of a group are just not known.

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// tableOfGroups maps each group to a dictionary whose keys are its members' ranks. The default group is the first.
const tableOfGroups = "_pg_group_ranks"

// mostRanks is the size of the largest job that a snapshot can hold.
const mostRanks = 1 << 24

func (r *Reader) addArguments(call *Call, program *python.Program, script python.Script, frame int) {
	class := calls.OfTorch(call.Name)
	if class.IsPointToPoint() {
		call.Peers = peerOf(class, program, script, frame)
		return
	}
	group, hasGroup := program.Argument(script, frame, "group")
	switch {
	case !hasGroup:
		// Those that make a group are called by all ranks.
		call.AllRanks = class != calls.TorchUnknown
	case program.TypeName(group) == "NoneType":
		call.AllRanks = true
	default:
		r.addMembers(call, program, group)
	}
}

// peerOf gives nil for a receive from any rank.
func peerOf(class calls.TorchClass, program *python.Program, script python.Script, frame int) *mpi.Group {
	parameter := "src"
	if class == calls.TorchSend {
		parameter = "dst"
	}
	object, _ := program.Argument(script, frame, parameter)
	return groupOf(program, []target.Address{object})
}

// groupOf gives nil unless each object is a rank.
func groupOf(program *python.Program, objects []target.Address) *mpi.Group {
	var ranks []mpi.Value
	for _, object := range objects {
		rank, isNumber := program.Integer(object)
		if !isNumber || rank < 0 || rank >= mostRanks {
			return nil
		}
		ranks = append(ranks, mpi.Value(rank))
	}
	slices.Sort(ranks)
	group := &mpi.Group{}
	for _, rank := range ranks {
		group.Append(rank)
	}
	return group
}

func (r *Reader) addMembers(call *Call, program *python.Program, group target.Address) {
	worldSize := 0
	for key, members := range program.Entries(program.Lookup(r.module, tableOfGroups)) {
		size := program.Length(members)
		worldSize = max(worldSize, size)
		switch {
		case key != group || size == 0:
		case size == worldSize:
			call.AllRanks = true
		default:
			call.Peers = membersOf(program, members)
		}
	}
}

// membersOf gives nil unless all can be read.
func membersOf(program *python.Program, members target.Address) *mpi.Group {
	var ranks []target.Address
	for rank := range program.Entries(members) {
		ranks = append(ranks, rank)
	}
	if len(ranks) != program.Length(members) {
		return nil
	}
	return groupOf(program, ranks)
}

// callOnUnnamedGroup is for a wait that has no arguments. It is for all ranks if the process has no smaller group.
func (r *Reader) callOnUnnamedGroup(name string, script python.Script, program *python.Program) *Call {
	call := &Call{Name: name}
	if program == nil || calls.OfTorch(name).IsPointToPoint() {
		return call
	}
	if r.module == 0 {
		r.module = findModule(program, script)
	}
	var sizes []int
	for _, members := range program.Entries(program.Lookup(r.module, tableOfGroups)) {
		sizes = append(sizes, program.Length(members))
	}
	call.AllRanks = len(slices.Compact(sizes)) == 1
	return call
}

// findModule reaches the module of the calls through what a thread's own modules have imported. It may give 0.
func findModule(program *python.Program, script python.Script) target.Address {
	for frame := range script.Frames {
		for _, value := range program.Entries(script.Globals(frame)) {
			if module := moduleBelow(program, program.ModuleDict(value)); module != 0 {
				return module
			}
		}
	}
	return 0
}

// moduleBelow follows the path torch.distributed.distributed_c10d from any package on it.
func moduleBelow(program *python.Program, module target.Address) target.Address {
	const fullName = "torch.distributed.distributed_c10d"
	name := program.Text(program.Lookup(module, "__name__"))
	rest, isOnPath := strings.CutPrefix(fullName, name+".")
	if !isOnPath {
		return 0
	}
	for part := range strings.SplitSeq(rest, ".") {
		module = program.ModuleDict(program.Lookup(module, part))
	}
	return module
}
