package values

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/rankscope/rankscope/internal/proc/debuginfo"
	"github.com/rankscope/rankscope/pkg/target"
)

// storage is where the bytes of an object are. An optimizer may spread them over several pieces.
type storage struct {
	pieces []piece
	// offset is where the object starts among them.
	offset int64
}

// piece lies in memory at its address, unless it has content, a pointee or an error.
type piece struct {
	size    int64
	address target.Address
	content []byte
	// pointee is what a pointer would point to, if the optimizer had kept that in memory.
	pointee *implicitPointee
	err     error
}

type implicitPointee struct {
	variable *debuginfo.Entry
	offset   int64
}

// whole is the size of a piece that is the only one.
const whole = math.MaxInt64

func inMemory(address target.Address) storage {
	return storage{pieces: []piece{{size: whole, address: address}}}
}

func withContent(content []byte) storage {
	return storage{pieces: []piece{{size: whole, content: content}}}
}

func missing(err error) storage { return storage{pieces: []piece{{size: whole, err: err}}} }

func bytesOf(number uint64) []byte { return binary.LittleEndian.AppendUint64(nil, number) }

// numberOf takes up to 8 bytes.
func numberOf(content []byte) uint64 {
	var word [8]byte
	copy(word[:], content)
	return binary.LittleEndian.Uint64(word[:])
}

func (p *piece) isInMemory() bool { return p.content == nil && p.pointee == nil && p.err == nil }

// plus gives the storage of a part.
func (s storage) plus(offset int64) storage {
	if len(s.pieces) == 1 && s.pieces[0].size == whole && s.pieces[0].isInMemory() {
		return inMemory(s.pieces[0].address.Add(offset))
	}
	return storage{pieces: s.pieces, offset: s.offset + offset}
}

// first gives the piece in which the object starts, and where in it.
func (s storage) first() (piece, int64) {
	offset := s.offset
	for _, p := range s.pieces {
		if offset >= 0 && offset < p.size {
			return p, offset
		}
		offset -= p.size
	}
	return piece{size: whole, err: errOptimizedOut}, 0
}

// address fails for an object that does not lie in memory.
func (s storage) address() (target.Address, error) {
	p, offset := s.first()
	if p.err != nil {
		return 0, p.err
	}
	if !p.isInMemory() {
		return 0, errOptimizedOut
	}
	return p.address.Add(offset), nil
}

// read gives all of the bytes or none.
func (s storage) read(memory target.Memory, size int64) ([]byte, error) {
	const mostBytes = 1 << 16
	if size < 0 || size > mostBytes {
		return nil, debuginfo.ErrDamaged
	}
	content := make([]byte, size)
	for done := int64(0); done < size; {
		p, offset := s.plus(done).first()
		length := min(size-done, p.size-offset)
		if err := p.read(memory, content[done:done+length], offset); err != nil {
			return nil, err
		}
		done += length
	}
	return content, nil
}

func (p *piece) read(memory target.Memory, buffer []byte, offset int64) error {
	switch {
	case p.err != nil:
		return p.err
	case p.isInMemory():
		return readMemory(memory, buffer, p.address.Add(offset))
	case offset > int64(len(p.content)-len(buffer)):
		return errOptimizedOut
	default:
		copy(buffer, p.content[offset:])
		return nil
	}
}

// readMemory words its error without the address, so that the processes that have it can share a line.
func readMemory(memory target.Memory, buffer []byte, address target.Address) error {
	const neverMapped = 4096
	err := memory.ReadMemory(buffer, address)
	switch {
	case err == nil:
		return nil
	case address < neverMapped:
		return errors.New("it lies behind a null pointer")
	case errors.Is(err, target.ErrNotSaved):
		return errors.New("the core lacks its memory")
	default:
		return fmt.Errorf("its %w", target.ErrUnreadable)
	}
}
