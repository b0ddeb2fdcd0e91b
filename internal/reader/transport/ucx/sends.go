package ucx

import (
	"strings"

	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// SendAt decodes a request if it is an open send of this worker. Any address may be tried: a blocking call has
// its request on the stack, where no queue leads.
func (w Worker) SendAt(address target.Address) (transport.Entry, bool) {
	f := w.library.fields
	request := w.library.At(address)
	flags := request.Uint32(f.Request.Flags)
	if flags&(requestCompleted|requestReceivesTag) != 0 {
		return transport.Entry{}, false
	}
	mode, hasTag := w.library.sendMode(request, flags)
	// An endpoint starts with its worker.
	if !hasTag || !w.startsAt(request.Follow(f.Send.Endpoint).Element(0).Address()) {
		return transport.Entry{}, false
	}
	send := transport.NewEntry(mpi.Send, request.Uint64(f.Send.Tag))
	send.Mode = mode
	send.Request = w.library.handleOf(address)
	send.UserData = request.Pointer(f.Request.UserData)
	send.SenderRequest = request.Pointer(f.Request.ID)
	if flags&requestByProtocol == 0 {
		send.Bytes = mpi.Value(request.Uint64(f.Send.Bytes))
		send.Buffer = request.Pointer(f.Send.Buffer)
	} else {
		send.Bytes = mpi.Value(request.Uint64(f.Send.IteratorBytes))
		if request.Uint32(f.Send.IteratorClass) == contiguous {
			send.Buffer = request.Pointer(f.Send.IteratorBuffer)
		}
	}
	return send, request.Err() == nil
}

// sendMode also reports whether a request is a send that still holds its tag. The older protocols set flags for
// both. The newer ones do not, and are known by their names.
func (l *Library) sendMode(request layout.Cursor, flags uint32) (mode mpi.Mode, hasTag bool) {
	const longestName = 32
	switch {
	case flags&requestByProtocol != 0:
		// A configuration starts with its protocol, and that with its name.
		configuration := l.At(request.Pointer(l.fields.Send.Protocol))
		return protocolMode(configuration.Element(0).Element(0).Text(longestName))
	case flags&requestSynchronous != 0:
		return mpi.Synchronous, flags&requestSendsTag != 0
	default:
		return mpi.Standard, flags&requestSendsTag != 0
	}
}

// protocolMode takes a name such as "egr/short". It gives the mode 0 if the name does not tell.
func protocolMode(name string) (mode mpi.Mode, hasTag bool) {
	family, _, _ := strings.Cut(name, "/")
	switch family {
	case "egr":
		return mpi.Standard, true
	case "egrsnc":
		return mpi.Synchronous, true
	case "tag", "reconfig":
		// The first is a rendezvous. Under the second, a send waits for its connection.
		return 0, true
	default:
		return 0, false
	}
}
