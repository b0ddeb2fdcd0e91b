package core

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

const (
	// maxUnpacked bounds what a compressed core may claim to hold.
	maxUnpacked = 1 << 40
	// chunkSize is how much is unpacked at once. The first chunk must hold the table of
	// segments, and has room for twice as many as Linux allows by default.
	chunkSize = 8 << 20
	// maxTrailer bounds what follows the segments. Only a table of sections can lie there.
	maxTrailer = 16 * chunkSize
)

// chunkReader holds one chunk of a stream at a time.
type chunkReader struct {
	source io.Reader
	buffer []byte
	chunk  []byte
	// isLast is also set by compressed data that is cut short, which gives a core that is cut short.
	isLast bool
}

func (r *chunkReader) advance() error {
	n, err := io.ReadFull(r.source, r.buffer)
	r.chunk = r.buffer[:n]
	r.isLast = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if r.isLast {
		return nil
	}
	return err
}

// mapUnpacked unpacks a core to a sparse temporary file, which has no name and so ends with its mapping.
func mapUnpacked(content io.Reader) ([]byte, error) {
	chunks := &chunkReader{source: content, buffer: make([]byte, chunkSize)}
	if err := chunks.advance(); err != nil {
		return nil, err
	}
	headers, err := readHeaders(chunks.chunk)
	if err != nil {
		return nil, err
	}
	fullSize := headers.fullSize()
	if fullSize > maxUnpacked {
		return nil, fmt.Errorf("it would unpack to %s, and the limit is 1 TiB. Unpack it yourself", sizeText(fullSize))
	}

	file, err := os.CreateTemp("", "rankscope-core")
	if err != nil {
		return nil, noRoomError(err)
	}
	defer func() { _ = file.Close() }()
	_ = os.Remove(file.Name())
	size, err := copyChunks(file, chunks, int64(fullSize)+maxTrailer)
	if err != nil {
		return nil, err
	}
	// The file is too short if it ends with a hole.
	if err := file.Truncate(size); err != nil {
		return nil, noRoomError(err)
	}
	return mapWhole(file, size)
}

// copyChunks starts with the current chunk. It reads on past the segments, since
// the checksum of the compressed data is checked only at its end.
func copyChunks(file *os.File, chunks *chunkReader, maxSize int64) (size int64, err error) {
	for {
		if err := writeSparse(file, chunks.chunk, size); err != nil {
			return 0, noRoomError(err)
		}
		size += int64(len(chunks.chunk))
		if chunks.isLast {
			return size, nil
		}
		if size > maxSize {
			return 0, errors.New("it unpacks to far more than its own header says")
		}
		if err := chunks.advance(); err != nil {
			return 0, err
		}
	}
}

// writeSparse leaves holes for pages of zeros, which are most of a core.
// It writes each run of other pages at once.
func writeSparse(file *os.File, data []byte, offset int64) error {
	const pageSize = 4096
	var zeros [pageSize]byte
	runStart := 0
	pageEnd := 0
	for page := range slices.Chunk(data, pageSize) {
		pageStart := pageEnd
		pageEnd += len(page)
		if !bytes.Equal(page, zeros[:len(page)]) {
			continue
		}
		if _, err := file.WriteAt(data[runStart:pageStart], offset+int64(runStart)); err != nil {
			return err
		}
		runStart = pageEnd
	}
	_, err := file.WriteAt(data[runStart:], offset+int64(runStart))
	return err
}

func noRoomError(err error) error {
	// The temporary file's name would tell the user nothing.
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("it cannot be unpacked in %s (%w). Set TMPDIR to a folder with room", os.TempDir(), err)
}
