package snapshot

// This file is the outermost layer of format 2: a stream of blocks, each compressed by itself.

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A block's header is three little-endian 32-bit numbers.
const (
	packedSizeAt     = 0
	unpackedSizeAt   = 4
	headerChecksumAt = 8
	blockHeaderSize  = 12
)

// packedBlock is a block as it is in the file. One without data ends the stream.
type packedBlock struct {
	data         []byte
	unpackedSize int
}

func (b packedBlock) isEnd() bool {
	return len(b.data) == 0
}

func (b packedBlock) writeTo(w io.Writer) error {
	if max(len(b.data), b.unpackedSize) > math.MaxUint32 {
		return errors.New("the snapshot cannot be saved, because one block of its processes takes more than 4 GiB")
	}
	header := make([]byte, blockHeaderSize)
	binary.LittleEndian.PutUint32(header[packedSizeAt:], uint32(len(b.data)))
	binary.LittleEndian.PutUint32(header[unpackedSizeAt:], uint32(b.unpackedSize))
	binary.LittleEndian.PutUint32(header[headerChecksumAt:], crc32.ChecksumIEEE(header[:headerChecksumAt]))
	if _, err := w.Write(header); err != nil || b.isEnd() {
		return err
	}
	_, err := w.Write(b.data)
	return err
}

// newPacker returns a compressor for that many goroutines.
func newPacker(workers int) (*zstd.Encoder, error) {
	return zstd.NewWriter(nil,
		zstd.WithEncoderConcurrency(workers),
		zstd.WithWindowSize(1<<20),
		zstd.WithLowerEncoderMem(true),
		// A single segment would ask the reader for a window as large as the block.
		zstd.WithSingleSegment(false))
}

// blockStream hands out the blocks of a file. next and abandon are safe for concurrent use.
type blockStream struct {
	source *bufio.Reader
	budget *memoryBudget

	mu sync.Mutex
	// readAhead has blocks that were read before they were asked for.
	readAhead []packedBlock
	ended     bool
}

// next gives a block, whose data may be in buffer. After the last one it gives the end, again and again.
func (s *blockStream) next(buffer []byte) (packedBlock, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.readAhead) > 0 {
		block := s.readAhead[0]
		s.readAhead = s.readAhead[1:]
		return block, nil
	}
	if s.ended {
		return packedBlock{}, nil
	}
	block, err := s.read(buffer)
	s.ended = err != nil || block.isEnd()
	return block, err
}

// abandon makes next give only the end.
func (s *blockStream) abandon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readAhead = nil
	s.ended = true
}

// justify reads ahead until the file has proved long enough to take that many
// bytes of memory, or has ended. It is for use before any goroutines start.
func (s *blockStream) justify(bytes int) error {
	// The blocks that are read ahead bring no more budget when they are decoded, so some must be left for them.
	withReserve := 2 * bytes
	for !s.ended && !s.budget.covers(withReserve) {
		block, err := s.read(nil)
		if err != nil {
			return err
		}
		if err := s.budget.take(sizeOf[packedBlock]()); err != nil {
			return err
		}
		s.readAhead = append(s.readAhead, block)
		s.ended = block.isEnd()
	}
	return nil
}

func (s *blockStream) read(buffer []byte) (packedBlock, error) {
	header := make([]byte, blockHeaderSize)
	if _, err := io.ReadFull(s.source, header); err != nil {
		return packedBlock{}, err
	}
	// Without this checksum, a damaged size would look like a file that is cut short.
	if binary.LittleEndian.Uint32(header[headerChecksumAt:]) != crc32.ChecksumIEEE(header[:headerChecksumAt]) {
		return packedBlock{}, errors.New("the header of a block fails its checksum")
	}
	packedSize := int(binary.LittleEndian.Uint32(header[packedSizeAt:]))
	if packedSize == 0 {
		return packedBlock{}, expectEnd(s.source)
	}
	data, err := readGrowing(s.source, buffer, packedSize, s.budget)
	if err != nil {
		return packedBlock{}, err
	}
	return packedBlock{data: data, unpackedSize: int(binary.LittleEndian.Uint32(header[unpackedSizeAt:]))}, nil
}

// unpacker takes blocks from a stream and unpacks them. It serves one goroutine, and reuses its buffers.
type unpacker struct {
	stream   *blockStream
	zstd     *zstd.Decoder
	packed   []byte
	unpacked []byte
	// pools are for what its blocks are decoded into.
	pools pools
}

// next gives the content of a block, which is valid until the next call. At the end, found is false.
func (u *unpacker) next() (content []byte, found bool, err error) {
	block, err := u.stream.next(u.packed)
	if err != nil || block.isEnd() {
		return nil, false, err
	}
	u.packed = block.data
	if err := u.prepare(block.unpackedSize); err != nil {
		return nil, false, err
	}
	content, err = u.zstd.DecodeAll(block.data, u.unpacked[:0])
	if err != nil {
		// The cause is not wrapped: all of the block was read, so an unexpected end in it is damage too.
		return nil, false, fmt.Errorf("a block cannot be unpacked: %s", err.Error())
	}
	if len(content) != block.unpackedSize {
		return nil, false, errors.New("a block has another size than its header says")
	}
	return content, true, nil
}

func (u *unpacker) prepare(size int) (err error) {
	// Each block is paid for though the buffer is reused, so that the budget bounds time as well.
	if err := u.stream.budget.take(size); err != nil {
		return err
	}
	if cap(u.unpacked) < size {
		// Blocks are of much the same size, so a little more saves growing again.
		u.unpacked = make([]byte, 0, size+size/16)
	}
	if u.zstd == nil {
		u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	}
	return err
}

func (u *unpacker) close() {
	if u.zstd != nil {
		u.zstd.Close()
	}
}
