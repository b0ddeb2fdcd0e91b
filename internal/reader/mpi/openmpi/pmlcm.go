package openmpi

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/internal/reader/transport/ofi"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// pmlCM is the PML that hands all matching to a component of another kind, an MTL. Only that for libfabric is read.
type pmlCM struct {
	*library
	// endpoint is nil until it is found.
	endpoint *ofi.Endpoint
	tagWord  ofi.TagWord
}

const ofiModuleSymbol = "ompi_mtl_ofi"

func newPMLCM(r *library) *pmlCM { return &pmlCM{library: r} }

func (*pmlCM) lacksFields() bool { return false }

func (*pmlCM) checkWorld(*objects, layout.Cursor) {}

func (*pmlCM) posted(mpi.Communicator) mpi.Value { return mpi.Unknown }

func (*pmlCM) wasFreed(layout.Cursor) bool { return false }

func (*pmlCM) underway(request target.Address) target.Address { return request }

// hiddenSends is nil, because the provider also shows a send that lies on a stack.
func (*pmlCM) hiddenSends() error { return nil }

func (p *pmlCM) transportLayouts() []resolve.Resolved {
	if p.fields == nil || p.findEndpoint() != nil {
		return nil
	}
	return []resolve.Resolved{p.endpoint.Layout()}
}

func (p *pmlCM) activity() mpi.Value {
	if p.findEndpoint() != nil {
		return 0
	}
	progress, err := p.endpoint.Progress()
	if err != nil {
		return 0
	}
	// An activity of 0 would say that nothing is counted.
	return 1 + mpi.Value(progress.Posted)
}

func (p *pmlCM) isDrained() bool {
	set := p.readRequests()
	if cmp.Or(set.err, set.sendErr, set.receiveErr) != nil || p.endpoint == nil {
		return false
	}
	progress, err := p.endpoint.Progress()
	return err == nil && progress.Drained
}

// findEndpoint searches the MTL's module for its endpoint, and for the way in which it packs tag words.
func (p *pmlCM) findEndpoint() error {
	if p.endpoint != nil {
		return nil
	}
	module := p.readRawSymbol(ofiModuleSymbol)
	if module == nil || p.global("ompi_mtl").Element(0).Address() != p.address(ofiModuleSymbol) {
		return fmt.Errorf("%w: the job uses PML \"cm\" with an MTL other than ofi, whose queues cannot be read. "+
			"Run it with `--mca pml ob1` to see them", mpi.ErrUnsupported)
	}
	libfabric, err := ofi.Load(p.Process)
	if err != nil {
		return err
	}
	var endpoint *ofi.Endpoint
	_, hasEndpoint := module.findPointer(func(address target.Address) (found bool) {
		endpoint, found = libfabric.EndpointAt(address)
		return found
	})
	tagWord, hasTagWord := findTagWord(module)
	if !hasEndpoint || !hasTagWord || !p.fields.OFIRequest.Parent.Present {
		return fmt.Errorf("%w: the endpoint of MTL ofi, or its form of tags, cannot be found", mpi.ErrUnsupported)
	}
	p.endpoint = endpoint
	p.tagWord = tagWord
	return nil
}

// findTagWord knows the members sync_send, sync_send_ack and sync_proto_mask by their values: one bit, the next, and
// both. The word has the tag below those, and above them the sender's rank and the communicator's index.
func findTagWord(module rawObject) (ofi.TagWord, bool) {
	// These are the offsets from sync_send, in mtl_ofi_types.h.
	const hasData, senderWidth, tagMask = -44, -32, -16
	const protocolWidth, rankWidth, wordWidth = 2, 32, 64
	at, found := module.find(word, 3*word, func(at int64) bool {
		bit := module.pointer(at)
		isFollowed := module.pointer(at+word) == 2*bit && module.pointer(at+2*word) == 3*bit
		return at >= -hasData && bits.OnesCount64(uint64(bit)) == 1 && isFollowed && module.pointer(at+tagMask) == bit-1
	})
	if !found {
		return ofi.TagWord{}, false
	}
	synchronous := uint64(module.pointer(at))
	tag := transport.Bits{Width: uint(bits.TrailingZeros64(synchronous))}
	sender := transport.Bits{Shift: tag.Width + protocolWidth}
	if module[at+hasData] == 0 {
		sender.Width = uint(module.int32(at + senderWidth))
	}
	contextShift := sender.Shift + sender.Width
	return ofi.TagWord{
		Context:         transport.Bits{Shift: contextShift, Width: wordWidth - contextShift},
		Tag:             tag,
		Sender:          sender,
		SenderInData:    transport.Bits{Width: rankWidth},
		SignedTag:       true,
		Protocols:       synchronous,
		Synchronous:     synchronous,
		Acknowledgement: 2 * synchronous,
	}, sender.Width < rankWidth && contextShift < wordWidth
}

// peerWith gives the rank in a communicator that has one of libfabric's addresses, or Unknown.
func (r *cmReader) peerWith(comm mpi.Communicator, address mpi.Value) mpi.Value {
	group := r.At(comm.Address).Follow(r.fields.Communicator.RemoteGroup)
	if !address.IsNumber() || !r.isDense(group) {
		return mpi.Unknown
	}
	members := group.Follow(r.fields.Group.Members)
	size := comm.Peers().Size()
	// The members of a large group fill many pages, and in the world an address is mostly the rank.
	if int(address) < size && r.addressOf(members.Element(int(address)).Address()) == address {
		return address
	}
	if r.peers[comm.Address] == nil {
		r.peers[comm.Address] = map[mpi.Value]mpi.Value{}
		for rank, member := range r.sparseArray(members, size) {
			r.peers[comm.Address][r.addressOf(member.Address())] = mpi.Value(rank)
		}
	}
	if rank, found := r.peers[comm.Address][address]; found {
		return rank
	}
	return mpi.Unknown
}

// addressOf takes a member of a group. One that has been needed is an ompi_proc_t, with a pointer to the MTL's record.
func (r *cmReader) addressOf(member target.Address) mpi.Value {
	if !r.isA(r.At(member), procClass) {
		return mpi.Unknown
	}
	for offset := r.fields.Proc.Whole.Size; offset < r.sizeOf("ompi_proc_t"); offset += word {
		if record := r.At(member.Add(offset)).Element(0); r.isA(record, ofiPeerClass) {
			return mpi.Value(record.Uint64(r.fields.OFIPeer.Address))
		}
	}
	return mpi.Unknown
}
