// Package ti reads and writes SimGrid's time-independent traces, which `smpirun -replay` runs.
//
// An action is a pushed state. Its arguments are the event's extra fields, named as in
// docs/traces.md, so they survive a conversion to Paje and back. The format has no
// times, so each action takes one second.
package ti

import "strings"

// SimGrid records recordedAnySource for MPI_ANY_SOURCE, but replays only anySource.
const (
	recordedAnySource = -333
	anySource         = -555
)

// SimGrid's codes of two datatypes.
const (
	doubleDatatype = 0
	byteDatatype   = 6
)

// datatypeSizes is by SimGrid's code. It ends before the codes that differ between SimGrid's releases.
var datatypeSizes = [...]int64{8, 4, 1, 2, 8, 4, 1, 8, 1, 1, 2, 4, 8, 8, 16, 4, 1, 1, 2, 4, 8, 1, 2, 4, 8, 8, 16, 32}

// datatypeSize gives 0 for a code that is not in the table, and for a derived type, whose size is not recorded.
func datatypeSize(code int) int64 {
	if code < 0 || code >= len(datatypeSizes) {
		return 0
	}
	return datatypeSizes[code]
}

// The extra fields that are no argument of an action.
const (
	// rankField marks the states that are actions.
	rankField = "ti_rank"
	// restField holds the arguments that have no name.
	restField = "arguments"
)

// signature has the names of an action's arguments, separated by spaces. An argument whose name ends in "counts" has
// a number for each rank.
type signature struct {
	required string
	optional string
}

func (s signature) String() string {
	if s.optional == "" {
		return s.required
	}
	return s.required + " | " + s.optional
}

// replayableActions are the actions that SimGrid replays. The names are the format's, and not those of MPI's calls.
var replayableActions = map[string]signature{
	"init":       {},
	"finalize":   {},
	"comm_size":  {},
	"comm_split": {},
	"comm_dup":   {},
	"compute":    {required: "flops"},
	"sleep":      {required: "seconds"},
	"location":   {required: "file line"},

	"send":     {required: "destination tag count", optional: "datatype"},
	"isend":    {required: "destination tag count", optional: "datatype"},
	"recv":     {required: "source tag count", optional: "datatype"},
	"irecv":    {required: "source tag count", optional: "datatype"},
	"sendRecv": {required: "count destination receive_count source", optional: "datatype receive_datatype"},
	"wait":     {required: "source destination tag"},
	"test":     {required: "source destination tag"},
	"waitall":  {optional: "requests"},

	"barrier":       {},
	"bcast":         {required: "count", optional: "root datatype"},
	"reduce":        {required: "count flops", optional: "root datatype"},
	"allreduce":     {required: "count flops", optional: "datatype"},
	"scan":          {required: "count flops", optional: "datatype"},
	"exscan":        {required: "count flops", optional: "datatype"},
	"alltoall":      {required: "count receive_count", optional: "datatype receive_datatype"},
	"allgather":     {required: "count receive_count", optional: "datatype receive_datatype"},
	"gather":        {required: "count receive_count", optional: "root datatype receive_datatype"},
	"scatter":       {required: "count receive_count", optional: "root datatype receive_datatype"},
	"gatherv":       {required: "count receive_counts", optional: "root datatype receive_datatype"},
	"scatterv":      {required: "counts receive_count", optional: "root datatype receive_datatype"},
	"allgatherv":    {required: "count receive_counts", optional: "datatype receive_datatype"},
	"reducescatter": {required: "receive_counts flops", optional: "datatype"},
	"alltoallv":     {required: "count counts receive_count receive_counts", optional: "datatype receive_datatype"},
}

func isReplayable(action string) bool {
	_, listed := replayableActions[action]
	return listed
}

// signatureOf names no arguments for an unknown action.
func signatureOf(action string) signature {
	if found, listed := replayableActions[action]; listed {
		return found
	}
	return replayableActions[standardSend(action)]
}

// standardSend gives the standard form of a send that SimGrid records and does not replay, or "" for other actions.
func standardSend(action string) string {
	switch strings.ToLower(action) {
	case "ssend", "bsend", "rsend":
		return "send"
	case "issend", "ibsend", "irsend":
		return "isend"
	default:
		return ""
	}
}

// isVector reports whether an argument has a number for each rank.
func isVector(argument string) bool { return strings.HasSuffix(argument, "counts") }

// fieldType is the Paje type of an argument.
func fieldType(argument string) string {
	switch {
	case isVector(argument) || argument == "file":
		return "string"
	case argument == "flops" || argument == "seconds":
		return "double"
	default:
		return "int"
	}
}
