package ucx

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/pkg/layout"
)

const word = 8

// stores gives the offsets at which an exported function writes a word or more, other than to its stack.
func (r *Library) stores(function string) map[int64]bool {
	symbol, _ := r.module.Lookup(function)
	offsets := map[int64]bool{}
	for inst := range amd64.Sweep(r.Image, symbol.Address, symbol.Size) {
		if mem, ok := inst.Args[0].(x86asm.Mem); ok && inst.Op != x86asm.CMP && inst.MemBytes >= word && mem.Base != x86asm.RSP {
			// A compiler may write two neighbours at once.
			for part := int64(0); part < int64(inst.MemBytes); part += word {
				offsets[mem.Disp+part] = true
			}
		}
	}
	return offsets
}

// storedTag gives the offset at which ucp_tag_send_nbx puts its tag argument, or 0.
func (r *Library) storedTag(from, to int64) int64 {
	const tagArgument = 3
	symbol, _ := r.module.Lookup("ucp_tag_send_nbx")
	for _, offsets := range amd64.Follow(r.Image, symbol.Address, symbol.Address.Add(symbol.Size), nil).StoredArguments() {
		if offset := offsets[tagArgument]; offset >= from && offset <= to {
			return offset
		}
	}
	// The tag starts the part of a request that belongs to the protocol.
	for offset, stores := from, r.stores(symbol.Name); offset <= to; offset += word {
		if stores[offset] {
			return offset
		}
	}
	return 0
}

// derive reads what varies from the functions that fill a request with their arguments.
func (r *Library) derive() map[string]layout.Entry {
	d, n := resolve.NewBuilder(declarations()), bindFields(layout.Table{})
	// The user's handle points just past the request, so the function that tests it reaches back for the flags.
	const flags = 4
	status, _ := r.module.Lookup("ucp_request_is_completed")
	for inst := range amd64.Sweep(r.Image, status.Address, status.Size) {
		if mem, ok := inst.Memory(); ok && mem.Disp < 0 {
			d.Span(n.Request.Whole.Name, 0, flags-mem.Disp)
			break
		}
	}
	own := d.Sequence(flags, n.Request.Flags.Name, n.Request.ID.Name, n.Request.UserData.Name)

	// A datatype lies between a buffer and its length. An iterator has its class, a length, an offset and the buffer.
	d.Place(n.Send.Bytes.Name, d.Sequence(own, n.Send.Endpoint.Name, n.Send.Buffer.Name)+word)
	iterator := func(at int64, class, bytes, buffer string) {
		d.Place(class, at)
		d.Place(buffer, d.Place(bytes, at+word)+word)
	}
	d.Place(n.Send.Protocol.Name, own+7*word)
	iterator(own+8*word, n.Send.IteratorClass.Name, n.Send.IteratorBytes.Name, n.Send.IteratorBuffer.Name)
	if tag := r.storedTag(own+18*word, own+20*word); tag != 0 {
		d.Place(n.Send.Tag.Name, tag)
	}
	// A receive has had two shapes. The function that posts one writes its worker, tag, mask and number.
	stores := r.stores("ucp_tag_recv_nbx")
	fits := func(worker, tag int64) bool {
		return stores[worker] && stores[tag] && stores[tag+word] && stores[tag+2*word]
	}
	place := func(link, worker, tag int64) {
		d.Span(n.Receive.Link.Name, link, word)
		d.Place(n.Receive.Worker.Name, worker)
		d.Sequence(tag, n.Receive.Tag.Name, n.Receive.Mask.Name, n.Receive.Sequence.Name)
	}
	// In the second, a word was later added before the worker.
	switch first, second, third := fits(own+11*word, own+21*word), fits(own+8*word, own+18*word), fits(own+9*word, own+19*word); {
	case first && !second && !third:
		place(own, own+11*word, own+21*word)
		d.Place(n.Receive.Bytes.Name, d.Place(n.Receive.Buffer.Name, own+word)+word)
	case second != third && !first:
		worker := own + 8*word
		if third {
			worker += word
		}
		place(worker+8*word, worker, worker+10*word)
		iterator(own+word, n.Receive.IteratorClass.Name, n.Receive.IteratorBytes.Name, n.Receive.IteratorBuffer.Name)
	}

	d.Span(n.Queue.Whole.Name, 0, d.Sequence(0, n.Queue.Head.Name, n.Queue.Tail.Name)+word)
	d.Span(n.Link.Whole.Name, 0, d.Sequence(0, n.Link.Previous.Name, n.Link.Next.Name))
	m := n.Matcher
	d.Place(m.UnexpectedBuckets.Name, d.Span(m.Unexpected.Name, d.Sequence(d.Span(m.Wildcards.Name, 0, 3*word), m.Buckets.Name, m.Posted.Name, m.Count.Name)+4, 2*word))
	d.Sequence(d.Span(n.Message.Links.Name, 0, 4*word), n.Message.Length.Name, n.Message.HeaderLength.Name, n.Message.Flags.Name)
	d.Span(n.Message.Whole.Name, 0, 6*word)
	// Headers are a format on the wire. Each starts with the tag, and an endpoint's id precedes a request's.
	d.Place(n.Rendezvous.Bytes.Name, d.Place(n.Rendezvous.Sender.Name, 2*word)+word)
	d.Place(n.First.Bytes.Name, word)
	d.Place(n.Synchronous.Sender.Name, 2*word)
	d.Place(n.SynchronousFirst.Sender.Name, 4*word)
	d.Sequence(0, n.Pool.Size.Name, n.Pool.Alignment.Name)
	d.Sequence(0, n.Chunk.Next.Name, n.Chunk.Elements.Name, n.Chunk.Count.Name)
	return d.Entries
}
