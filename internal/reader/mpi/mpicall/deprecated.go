package mpicall

import "github.com/rankscope/rankscope/internal/catalog/calls"

// Handle is the kind of object that a call is made on.
//
// Deprecated: use calls.HandleKind.
type Handle = calls.HandleKind

// The kinds of handle.
//
// Deprecated: use those of package calls.
const (
	Communicator = calls.Communicator
	Window       = calls.Window
	File         = calls.File
)

// Signature says where a call has its arguments.
//
// Deprecated: use calls.Call.
type Signature struct {
	Handle   calls.HandleKind
	At       int
	Indirect bool
	Root     int
}

func signatureOf(call calls.Call) Signature {
	handle := call.Handle
	return Signature{Handle: handle.Kind, At: handle.At.Index(), Indirect: handle.ByAddress, Root: call.Root.Index()}
}

// SignatureOf knows the collectives, and the calls that synchronize a window.
//
// Deprecated: use calls.Lookup.
func SignatureOf(name string) (Signature, bool) {
	call := calls.Lookup(name)
	return signatureOf(call), call.Class == calls.Collective || call.Class == calls.WindowSync
}

// TransferSignature knows the blocking calls between two ranks.
//
// Deprecated: use calls.Lookup.
func TransferSignature(name string) (Signature, bool) {
	call := calls.Lookup(name)
	return signatureOf(call), call.Handle.At.Present() && (call.Class == calls.Transfer || call.Class == calls.Probe)
}

// Polls reports whether a call tests for something and returns at once.
//
// Deprecated: use calls.Lookup.
func Polls(name string) bool { return calls.Lookup(name).Polls() }
