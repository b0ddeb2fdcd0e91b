package ofi

import (
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/layout"
)

// Sizes of the types that libfabric's structures hold in place.
const (
	intSize = 4
	// listSize is that of a struct slist, and of a struct dlist_entry.
	listSize = 2 * word
	// partSize is that of a struct iovec. An operation has mostParts of them.
	partSize  = 2 * word
	mostParts = 4
	// endpointSize is that of a struct fid_ep.
	endpointSize = 10 * word
	// An ofi_dyn_arr and an index_map each start with chunkCount pointers, to chunks of chunkItems.
	chunkCount = 1024
	chunkItems = 1024
	arraySize  = (chunkCount + 2) * word
	// tcpHeaderRoom is the size of a union xnet_hdrs.
	tcpHeaderRoom = 120
	packetSize    = 64
)

// assumedLayout is that of libfabric's sources, for a build without --enable-debug.
type assumedLayout map[string]layout.Entry

type assumer struct {
	resolve.Builder
	// f has names, but no values.
	f *fields
}

func assume() assumedLayout {
	a := assumer{Builder: resolve.NewBuilder(declarations()), f: bindFields(layout.Table{})}
	a.objects()
	a.completions()
	a.containers()
	a.tcpMatcher()
	a.tcpTransfers()
	a.tcpConnections()
	a.sharedMatcher()
	a.sharedEntries()
	a.rxmBuffers()
	a.rxmQueues()
	a.shmSends()
	a.oldShmSends()
	return a.Entries
}

// objects follows rdma/fabric.h, rdma/providers/fi_prov.h and ofi_util.h.
func (a assumer) objects() {
	object := a.Assumed("fid")
	object.Member(a.f.Object.Class.Name)
	object.Member(a.f.Object.Context.Name)
	object.Member(a.f.Object.Operations.Name)

	provider := a.Assumed("fi_provider")
	provider.Skip("version", intSize)
	provider.Member(a.f.Provider.Version.Name)
	provider.Skip("context", 4*word)
	provider.Member(a.f.Provider.Name.Name)

	endpoint := a.Assumed("util_ep")
	endpoint.Skip("ep_fid", endpointSize)
	endpoint.Member(a.f.Endpoint.Domain.Name)
	endpoint.Skip("av", word)
	endpoint.Skip("av_entry", listSize)
	endpoint.Skip("eq", word)
	endpoint.Member(a.f.Endpoint.ReceiveCompletions.Name)
	endpoint.Skip("rx_op_flags", word)
	endpoint.Member(a.f.Endpoint.SendCompletions.Name)

	peer := a.Assumed("util_peer_addr")
	peer.Skip("av", word)
	peer.Member(a.f.Peer.Address.Name)
}

// completions follows ofi_rbuf.h, rdma/fi_eq.h and ofi_atomic_queue.h.
func (a assumer) completions() {
	const cacheLine = 64
	ring := a.Assumed("util_comp_cirq")
	ring.Member(a.f.Ring.Size.Name)
	ring.Member(a.f.Ring.Mask.Name)
	ring.Member(a.f.Ring.Read.Name)
	ring.Member(a.f.Ring.Written.Name)
	ring.Embedded(a.f.Ring.Items.Name, word)

	completion := a.Assumed("fi_cq_tagged_entry")
	completion.Member(a.f.Completion.Context.Name)
	completion.Member(a.f.Completion.Flags.Name)
	completion.Skip("len, buf, data, tag", 4*word)
	completion.End()

	commands := a.Assumed("smr_cmd_queue")
	commands.Member(a.f.Commands.Written.Name)
	commands.AlignTo(cacheLine)
	commands.Member(a.f.Commands.Read.Name)
	commands.AlignTo(cacheLine)
	commands.Member(a.f.Commands.Size.Name)
	commands.Member(a.f.Commands.Mask.Name)
}

// containers follows ofi_indexer.h and ofi_mem.h.
func (a assumer) containers() {
	array := a.Assumed("ofi_dyn_arr")
	array.SkipArray("chunk", chunkCount, word)
	array.Member(a.f.Array.ItemSize.Name)
	array.Skip("init", word)
	array.End()

	pool := a.Assumed("ofi_bufpool")
	pool.Member(a.f.Pool.Free.Name)
	pool.Skip("free_list.entries.tail", word)
	pool.Member(a.f.Pool.Stride.Name)
	pool.Member(a.f.Pool.Count.Name)
	pool.Member(a.f.Pool.Regions.Name)
	pool.Member(a.f.Pool.RegionCount.Name)
	pool.Skip("alloc_size, region_size", 2*word)
	pool.Skip("the sizes and functions of attr", 7*word)
	pool.Member(a.f.Pool.Owner.Name)

	region := a.Assumed("ofi_bufpool_region")
	region.Skip("entry, free_list", 2*listSize)
	region.Skip("alloc_region", word)
	region.Member(a.f.Region.First.Name)
	region.Skip("index, context", 2*word)
	region.Member(a.f.Region.Pool.Name)

	header := a.Assumed("ofi_bufpool_hdr")
	header.Skip("entry", listSize)
	header.Member(a.f.PoolHeader.Region.Name)
	header.Skip("index", word)
	header.End()
}
