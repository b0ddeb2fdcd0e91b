package ofi

import (
	"encoding/binary"
	"fmt"
	"iter"
	"strings"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// class is the first member of every object of libfabric's interface.
type class uint64

const (
	domainClass           class = 2
	endpointClass         class = 3
	scalableEndpointClass class = 4
	receiveContextClass   class = 6
	completionQueueClass  class = 14
)

// The addresses that an object can have.
const (
	lowestPointer  = 1 << 16
	highestPointer = 1 << 56
)

func isPointer(value target.Address) bool {
	return value >= lowestPointer && value < highestPointer && value%word == 0
}

// isA tests an object's class, and its table of operations, which starts with its own size. Any address may be tried.
func (l *Library) isA(address target.Address, wanted class) bool {
	const fewestOperations, mostOperations = 5, 32
	object := l.At(address)
	if !isPointer(address) || class(object.Uint64(l.fields.Object.Class)) != wanted {
		return false
	}
	operations := object.Follow(l.fields.Object.Operations)
	if !isPointer(operations.Address()) || !l.MayBeStatic(operations.Address()) {
		return false
	}
	size := operations.Element(0).Address()
	return size%word == 0 && size >= fewestOperations*word && size <= mostOperations*word
}

// pointersIn ranges over the members that may be pointers, with their own addresses. The object may be shorter
// than the size, so what is found must be checked for being its own.
func (l *Library) pointersIn(object target.Address, size int64) iter.Seq2[target.Address, target.Address] {
	const blockSize = 512
	return func(yield func(member, value target.Address) bool) {
		var block [blockSize]byte
		for start := object; start < object.Add(size); {
			// An aligned block never runs into the next page.
			part := block[:blockSize-start%blockSize]
			if l.ReadMemory(part, start) != nil {
				return
			}
			for offset := 0; offset < len(part); offset += word {
				value := target.Address(binary.LittleEndian.Uint64(part[offset:]))
				if isPointer(value) && !yield(start.Add(int64(offset)), value) {
					return
				}
			}
			start = start.Add(int64(len(part)))
		}
	}
}

// findMember gives the first member that points at something which passes a test, as a cursor at that member.
func (l *Library) findMember(object target.Address, size int64, test func(target.Address) bool) (layout.Cursor, bool) {
	for member, value := range l.pointersIn(object, size) {
		if test(value) {
			return l.At(member), true
		}
	}
	return l.At(0), false
}

// largestEndpoint is above the size of every provider's endpoint. That of rxm holds an index of 12 KiB.
const largestEndpoint = 16 << 10

// IsDomain reports whether an address is that of a domain. An MPI keeps its endpoints near that.
func (l *Library) IsDomain(address target.Address) bool { return l.isA(address, domainClass) }

// EndpointAt reports whether an address is an endpoint's, of whichever provider.
func (l *Library) EndpointAt(address target.Address) (*Endpoint, bool) {
	if !l.isA(address, endpointClass) && !l.isA(address, scalableEndpointClass) {
		return nil, false
	}
	e := &Endpoint{library: l, address: address}
	name, version := l.providerOf(address)
	var found bool
	switch name {
	case "tcp":
		e.provider, found = l.findTCP(address)
	case "ofi_rxm":
		e.provider, found = l.findRxM(address)
	case "shm":
		e.provider, found = l.findShm(address)
	default:
		e.limit = fmt.Errorf("%w: libfabric's provider keeps its queues to itself. Only tcp, rxm and shm are read",
			mpi.ErrPartial)
		return e, true
	}
	if !found || !e.findCompletions() {
		e.limit = fmt.Errorf("%w: the provider %s of libfabric %s keeps its queues in a way that is not known",
			mpi.ErrPartial, name, version)
	}
	return e, true
}

// providerOf gives "" for an endpoint that is not built on libfabric's common code.
func (l *Library) providerOf(endpoint target.Address) (name, version string) {
	const searchedBytes, longestName = 384, 16
	f := l.fields
	domain := l.At(endpoint).Pointer(f.Endpoint.Domain)
	if !l.IsDomain(domain) {
		return "", ""
	}
	for _, candidate := range l.pointersIn(domain, searchedBytes) {
		if !l.MayBeStatic(candidate) {
			continue
		}
		provider := l.At(candidate)
		number := provider.Uint32(f.Provider.Version)
		major, minor := number>>16, uint16(number)
		if major == 0 || major > 9 {
			continue
		}
		name := provider.Follow(f.Provider.Name).Text(longestName)
		if name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == "" {
			return name, fmt.Sprintf("%d.%d", major, minor)
		}
	}
	return "", ""
}
