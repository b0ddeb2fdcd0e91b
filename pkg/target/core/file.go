package core

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/rankscope/rankscope/internal/base/unpack"
)

// largestUnpacked bounds what a compressed core may claim to hold.
const largestUnpacked = 1 << 40

// mapFile unpacks a compressed core to a sparse temporary file, which has no name and so ends with its mapping.
func mapFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w: it is not a regular file", path, ErrNotCore)
	}
	if info.Size() == 0 {
		return nil, fmt.Errorf("%s: %w: it is empty. %s", path, ErrNotCore, checkLimits)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := unpack.NewReader(file)
	defer func() { _ = content.Close() }()
	var data []byte
	if err == nil && content.Format != "" {
		data, err = mapUnpacked(content)
	} else if err == nil {
		data, err = mapWhole(file, info.Size())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func mapWhole(file *os.File, size int64) ([]byte, error) {
	data, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ, syscall.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("its %s cannot be mapped (%w). Check `ulimit -v`", sizeText(uint64(size)), err)
	}
	return data, nil
}

func mapUnpacked(content io.Reader) ([]byte, error) {
	// The table of segments lies at the start. This holds twice the most that Linux allows by default.
	const chunkSize = 8 << 20
	chunk := make([]byte, chunkSize)
	n, readErr := io.ReadFull(content, chunk)
	isEnd := func(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
	if readErr != nil && !isEnd(readErr) {
		return nil, readErr
	}
	programs, err := programHeaders(chunk[:n])
	if err != nil {
		return nil, err
	}
	if fullSize(programs) > largestUnpacked {
		return nil, fmt.Errorf("it would unpack to %s, and the limit is 1 TiB. Unpack it yourself", sizeText(fullSize(programs)))
	}
	file, err := os.CreateTemp("", "rankscope-core")
	if err != nil {
		return nil, noRoom(err)
	}
	defer func() { _ = file.Close() }()
	_ = os.Remove(file.Name())
	// Reading on past the segments checks the checksum. Only a table of sections can lie there.
	var size int64
	for limit := int64(fullSize(programs)) + 16*chunkSize; ; n, readErr = io.ReadFull(content, chunk) {
		if err := writeSparse(file, chunk[:n], size); err != nil {
			return nil, noRoom(err)
		}
		if size += int64(n); isEnd(readErr) {
			break
		} else if readErr != nil {
			return nil, readErr
		} else if size > limit {
			return nil, errors.New("it unpacks to far more than its own header says")
		}
	}
	if err := file.Truncate(size); err != nil {
		return nil, noRoom(err)
	}
	return mapWhole(file, size)
}

func noRoom(err error) error {
	if inner, ok := errors.AsType[*os.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("it cannot be unpacked in %s (%w). Set TMPDIR to a folder with room", os.TempDir(), err)
}

// writeSparse leaves holes for pages of zeros, which are most of a core.
func writeSparse(file *os.File, data []byte, offset int64) error {
	var zeros [4096]byte
	for start, at := 0, 0; start < len(data); at += len(zeros) {
		page := data[min(at, len(data)):min(at+len(zeros), len(data))]
		if !bytes.Equal(page, zeros[:len(page)]) {
			continue
		}
		if _, err := file.WriteAt(data[start:min(at, len(data))], offset+int64(start)); err != nil {
			return err
		}
		start = at + len(zeros)
	}
	return nil
}

func sizeText(bytes uint64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%d bytes", bytes)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}
