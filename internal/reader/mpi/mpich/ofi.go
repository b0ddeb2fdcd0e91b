package mpich

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/internal/reader/transport/ofi"
	"github.com/rankscope/rankscope/pkg/target"
)

// This file finds what ch4's OFI module keeps among the library's variables. ofientries.go reads its traffic.

// fabricRoots are the places of those variables. Each is 0 if it has not been found.
type fabricRoots struct {
	// endpoints point at those of the virtual interfaces, in order.
	endpoints []target.Address
	// widths are the members context_bits, source_bits and tag_bits of the module's settings.
	widths target.Address
	// addressTable points at the MPIDI_av_table_t of the job.
	addressTable target.Address
}

// fabric is the OFI module of one process.
type fabric struct {
	tagWord   ofi.TagWord
	addresses addressTable
	// contextOffset is where a request has the context that it gives to libfabric. It is 0 until one is seen.
	contextOffset int64
}

// mayUseFabric saves a build without the module its search. libfabric may be linked in, with no symbol.
func (r *library) mayUseFabric() bool {
	_, isLoaded := r.Lookup("fi_getinfo")
	return !r.usesCH3Device() && (isLoaded || strings.Contains(r.release.device, "ofi"))
}

func (r *library) usesCH3Device() bool { return strings.HasPrefix(r.release.device, "ch3") }

// findFabric gives no endpoints if the process uses another network module.
func (r *library) findFabric(variables Segment) fabricRoots {
	var found fabricRoots
	if !r.mayUseFabric() {
		return found
	}
	libfabric, err := ofi.Load(r.Process)
	if err != nil {
		return found
	}
	segment := r.partOf(variables, "MPIDI_OFI_global")
	var seen []target.Address
	for offset, candidate := range segment.HeapPointers() {
		if r.isEndpoint(libfabric, segment, offset) && !slices.Contains(seen, candidate) {
			seen = append(seen, candidate)
			found.endpoints = append(found.endpoints, segment.Address(offset))
		}
	}
	if len(found.endpoints) > 0 {
		found.widths = findWidths(segment, int(found.endpoints[0]-segment.Start))
		found.addressTable = r.findAddressTable(r.partOf(variables, "MPIDI_global"))
	}
	return found
}

// partOf narrows megabytes of variables down to one. It gives them all if the library does not name that.
func (r *library) partOf(variables Segment, name string) Segment {
	symbol, found := r.module.Lookup(name)
	offset := int(symbol.Address - variables.Start)
	size := symbol.Code().Size &^ (word - 1)
	if !found || offset%word != 0 || !variables.holds(offset, size) {
		return variables
	}
	part := variables
	part.Start = symbol.Address
	part.Bytes = variables.Bytes[offset:][:size]
	part.origin = offset
	return part
}

// isEndpoint knows the start of an MPIDI_OFI_context_t: a domain, a vector of addresses, and the endpoint.
func (r *library) isEndpoint(libfabric *ofi.Library, segment Segment, offset int) bool {
	if offset < 2*word {
		return false
	}
	domain := segment.pointer(offset - 2*word)
	if domain < lowestAddress || segment.pointer(offset-word) < lowestAddress || r.ModuleAt(domain) != nil {
		return false
	}
	if !libfabric.IsDomain(domain) {
		return false
	}
	_, found := libfabric.EndpointAt(segment.pointer(offset))
	return found
}

// findWidths searches from the endpoints on, because the settings end the same structure. A table of the providers'
// defaults has the same shape, and lies earlier.
func findWidths(segment Segment, start int) target.Address {
	const intSize, narrowest, widest, protocolBits = 4, 12, 31, 4
	isWidth := func(value int32) bool { return value >= narrowest && value <= widest }
	for offset := range segment.places(4*intSize, intSize) {
		context := segment.Int32(offset)
		if offset < start || !isWidth(context) {
			continue
		}
		sender := segment.Int32(offset + intSize)
		tag := segment.Int32(offset + 2*intSize)
		// A flag or libfabric's major version follows.
		next := segment.Int32(offset + 3*intSize)
		areWidths := (sender == 0 || isWidth(sender)) && isWidth(tag)
		if areWidths && context+sender+tag+protocolBits <= 64 && next >= 0 && next <= 2 {
			return segment.Address(offset)
		}
	}
	return 0
}

func (f fabricRoots) movedBy(shift target.Address) fabricRoots {
	var moved fabricRoots
	for _, endpoint := range f.endpoints {
		moved.endpoints = append(moved.endpoints, endpoint+shift)
	}
	if f.widths != 0 {
		moved.widths = f.widths + shift
	}
	if f.addressTable != 0 {
		moved.addressTable = f.addressTable + shift
	}
	return moved
}

// openFabric reports whether each of the variables points at an endpoint. The network has no matchers unless all
// can be read.
func (r *library) openFabric(roots fabricRoots) (network, bool) {
	libfabric, err := ofi.Load(r.Process)
	if err != nil {
		return network{err: err}, true
	}
	var opened network
	for _, variable := range roots.endpoints {
		endpoint, found := libfabric.EndpointAt(r.At(variable).Element(0).Address())
		if !found {
			return network{}, false
		}
		opened.err = cmp.Or(opened.err, endpoint.Limit())
		opened.matchers = append(opened.matchers, endpoint)
	}
	if opened.err != nil {
		return network{err: opened.err}, true
	}
	tagWord := r.readTagWord(roots.widths)
	opened.codec = func(*fields) (transport.Codec, bool) { return tagWord, true }
	opened.fabric = &fabric{tagWord: tagWord, addresses: addressTable{variable: roots.addressTable}}
	return opened, true
}

// readTagWord follows ofi_types.h. From the top, a word has the bits of protocols, a context id, the sender's rank
// unless that is in the data, and the tag. Every receive's mask is checked against this.
func (r *library) readTagWord(widths target.Address) ofi.TagWord {
	// A build for one provider has no settings. These are the widths of all that can be read.
	context := uint(20)
	sender := uint(0)
	tag := uint(31)
	if widths != 0 {
		settings := r.At(widths)
		context = uint(settings.Uint32Element(0))
		sender = uint(settings.Uint32Element(1))
		tag = uint(settings.Uint32Element(2))
	}
	protocols, synchronous := r.protocolBits()
	shift := context + sender + tag
	const rankBitsInData = 30
	return ofi.TagWord{
		Context:         transport.Bits{Shift: sender + tag, Width: context},
		Sender:          transport.Bits{Shift: tag, Width: sender},
		Tag:             transport.Bits{Width: tag},
		SenderInData:    transport.Bits{Width: rankBitsInData},
		Protocols:       protocols << shift,
		Synchronous:     synchronous << shift,
		Acknowledgement: 1 << shift,
	}
}

// protocolBits have moved up as releases added protocols. MVAPICH 3 is made of MPICH 3.4, and MVAPICH 4 of 4.3.
func (r *library) protocolBits() (all, synchronous uint64) {
	version := r.release.version
	isEarly4 := strings.HasPrefix(version, "4.0") || strings.HasPrefix(version, "4.1")
	switch {
	case strings.HasPrefix(version, "3."):
		return 0b1110, 0b10
	case isEarly4 && r.release.implementation == "MPICH":
		return 0b1100, 0b100
	default:
		return 0b11000, 0b1000
	}
}
