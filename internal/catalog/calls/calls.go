// Package calls is the one table of MPI calls: what each does, whom it waits for, where it has its arguments, and how
// the bindings spell it. To add a call, or a fact about one, edit table.go.
package calls

import (
	"iter"
	"slices"
	"strings"
)

// Call is what is known about one MPI function. The zero value of each field claims nothing, so a call that is not in
// the table is never taken for one that needs another rank.
type Call struct {
	// Name is the C spelling of the plain call: "MPI_Send" for MPI_Send_c as well.
	Name string
	// LargeCount marks the _c form. It has the same arguments in the same places, but its counts and displacements
	// are 8 bytes wide. No Position below names such an argument.
	LargeCount bool

	Class    Class
	Blocking Blocking

	// Sends and Receives say which requests a Transfer makes for itself.
	Sends    bool
	Receives bool
	// Mode is that of the send, if there is one.
	Mode SendMode
	// AnyOf says that a Wait or a test ends when one of its requests is complete, not all of them.
	AnyOf bool
	// Epoch says what a WindowSync waits for.
	Epoch Epoch
	// HiddenCommunicator says that the call works on a communicator that the library made for a file or a window,
	// and that the user has never seen.
	HiddenCommunicator bool

	// Joint says that other ranks take part, in a call whose class does not say so. It is no evidence for a deadlock.
	Joint bool
	// MeetsOutsider says that the call waits for processes of a world to which it has no communicator yet.
	MeetsOutsider bool

	// Handle is the object that the call is made on.
	Handle Handle
	// Root is the root of a collective, or the target of a call on a window.
	Root Position
	// Buffer is the buffer of a Transfer that only sends or only receives.
	Buffer Position
	// Source and Tag are what a probe looks for.
	Source Position
	Tag    Position
	// Requests is the address of the handles of a Wait or a test, and RequestCount their number. Without a count
	// there is one.
	Requests     Position
	RequestCount Position
	// RequestByValue says that Requests is the one handle itself.
	RequestByValue bool
	// LockType is MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE.
	LockType Position
	// Group has the targets of an access epoch.
	Group Position
	// Bridge is the communicator on which the leaders of two groups meet, and RemoteLeader the other one's rank in it.
	Bridge       Position
	RemoteLeader Position
}

// Class is the kind of work that a call does.
type Class uint8

// The classes of call.
const (
	// Other is any call that has none of the classes below.
	Other Class = iota
	// Query returns a local value and drives no communication. To other ranks, a loop of queries is outside MPI.
	Query
	Init
	Finalize
	// Transfer is a blocking send or receive between two ranks.
	Transfer
	// Probe waits for a message without receiving it.
	Probe
	// Wait completes requests that earlier calls have started.
	Wait
	// BufferDetach waits for the buffered sends.
	BufferDetach
	// Collective is a blocking call that every member of a communicator, window or file makes.
	Collective
	// NeighborCollective involves only the neighbours of each member in a topology, so most members are not needed.
	NeighborCollective
	// WindowSync opens, flushes or closes an epoch on a window, and is not collective.
	WindowSync
)

// Blocking says what can keep a thread inside a call.
type Blocking uint8

// The ways to block.
const (
	// MayBlock says that the name alone does not tell.
	MayBlock Blocking = iota
	// Polling calls test for something and return at once.
	Polling
	// OnPeer calls stay blocked only while they wait for some other rank.
	OnPeer
	// OnAllMembers calls let no member leave before all have entered.
	OnAllMembers
)

// SendMode is the communication mode of a send.
type SendMode uint8

// The modes of a blocking send that waits for its own request.
const (
	Standard SendMode = iota
	Synchronous
	Ready
)

// Epoch names the calls on a window that wait for another rank to open or close an epoch.
type Epoch uint8

// The waits for an epoch.
const (
	NoEpoch Epoch = iota
	// Lock waits for those who hold a lock on one target.
	Lock
	// LockAll waits for those who hold an exclusive lock on any target.
	LockAll
	// StartAccess waits for the targets to call MPI_Win_post.
	StartAccess
	// EndExposure waits for the origins to call MPI_Win_complete.
	EndExposure
)

// Handle says which argument is the object that a call is made on.
type Handle struct {
	Kind HandleKind
	At   Position
	// ByAddress says that the argument is the address of the handle, because the call sets it to null.
	ByAddress bool
}

// HandleKind is the type of a handle.
type HandleKind uint8

// The kinds of handle.
const (
	NoHandle HandleKind = iota
	Communicator
	Window
	File
)

// Position is the place of an argument in the C function. The zero Position says that the table gives none.
type Position struct {
	index   uint8
	present bool
}

// Present reports whether the call has the argument.
func (p Position) Present() bool { return p.present }

// Index counts from 0. It is -1 for an argument that is not present.
func (p Position) Index() int {
	if !p.present {
		return -1
	}
	return int(p.index)
}

// Polls reports whether the call tests for something and returns at once.
func (c Call) Polls() bool { return c.Blocking == Polling }

// Synchronizes reports whether no member can leave the call before all have entered it.
func (c Call) Synchronizes() bool { return c.Blocking == OnAllMembers }

// AwaitsOthers reports whether a thread that stays in the call must be waiting for another rank.
func (c Call) AwaitsOthers() bool { return c.Blocking == OnPeer || c.Blocking == OnAllMembers }

// IsOnFile reports whether the call belongs to MPI's I/O.
func (c Call) IsOnFile() bool { return strings.HasPrefix(c.Name, "MPI_File_") }

// IsLocal reports whether the call is of a family that never needs another rank.
func (c Call) IsLocal() bool {
	families := []string{
		"MPI_Type_", "MPI_Pack", "MPI_Unpack", "MPI_Group_", "MPI_Info_", "MPI_Op_", "MPI_Reduce_local",
	}
	return slices.ContainsFunc(families, func(family string) bool { return strings.HasPrefix(c.Name, family) })
}

// InvolvesOthers reports whether a late rank is a likely cause for a thread to stay in the call.
func (c Call) InvolvesOthers() bool {
	hasPeers := c.Class == Collective || c.Class == NeighborCollective || c.Class == WindowSync
	return hasPeers || c.Joint || c.AwaitsOthers()
}

// Rooted reports whether the call is a collective whose members must all name the same root.
func (c Call) Rooted() bool { return c.Class == Collective && c.Root.Present() }

// Lookup returns the facts about a call in C spelling, such as "MPI_Recv" or "MPI_Recv_c". It does not allocate.
func Lookup(name string) Call {
	plain := Plain(name)
	var call Call
	if row := byName[plain]; row != nil {
		call = *row
	} else {
		call = unlisted(plain)
	}
	call.LargeCount = len(plain) < len(name)
	return call
}

// Polls yields the names of the calls that poll.
func Polls() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range table {
			if table[i].Polls() && !yield(table[i].Name) {
				return
			}
		}
	}
}

// Plain drops the suffix of a large-count call. MPI_Allreduce_c on one rank matches MPI_Allreduce on another, so
// compare calls by their plain names.
func Plain(name string) string {
	return strings.TrimSuffix(name, "_c")
}

// unlisted describes a call that has no row.
func unlisted(name string) Call {
	// MPI_File_open has a row. All other calls on a file use the duplicate of the communicator that it made.
	return Call{Name: name, HiddenCommunicator: strings.HasPrefix(name, "MPI_File_")}
}

var byName = indexByName(table)

func indexByName(rows []Call) map[string]*Call {
	index := make(map[string]*Call, len(rows))
	for i := range rows {
		index[rows[i].Name] = &rows[i]
	}
	return index
}
