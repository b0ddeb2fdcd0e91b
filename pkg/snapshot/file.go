package snapshot

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/internal/base/unpack"
)

// Format is the version of the files that [Snapshot.Write] makes. docs/formats.md describes them.
const Format = 1

const magic = "rankscope snapshot "

// ErrNotSnapshot is the error for data that is something else.
var ErrNotSnapshot = errors.New("not a rankscope snapshot")

// HasHeader reports whether data starts like a snapshot of any format.
func HasHeader(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) }

// Write streams the snapshot.
func (s *Snapshot) Write(w io.Writer) error {
	if _, err := fmt.Fprintf(w, "%s%d\n", magic, Format); err != nil {
		return err
	}
	compressor, err := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	if err != nil {
		return err
	}
	err = s.encode(compressor)
	if closeErr := compressor.Close(); err == nil {
		err = closeErr
	}
	return err
}

// Save writes the snapshot to a file that only the user can read. An existing
// file is replaced only by a complete one.
func (s *Snapshot) Save(path string) error { return atomicfile.Write(path, s.Write) }

// Read loads a snapshot, and checks that its references hold.
func Read(r io.Reader) (*Snapshot, error) {
	allowed := &allowance{source: r}
	buffered := bufio.NewReader(allowed)
	header, err := buffered.ReadSlice('\n')
	if !HasHeader(header) {
		return nil, ErrNotSnapshot
	}
	var format int
	if _, scanErr := fmt.Sscanf(string(header), magic+"%d\n", &format); err != nil || scanErr != nil || format < 1 {
		return nil, damaged(errors.New("its first line has no format number"))
	}
	if format > Format {
		return nil, fmt.Errorf("the snapshot has format %d, and this rankscope reads up to %d. Use a newer rankscope", format, Format)
	}
	const maxWindow = 128 << 20
	decompressor, err := zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decompressor.Close()
	stream := bufio.NewReader(decompressor)
	s, err := decode(stream, allowed)
	if err == nil {
		// Reading on to the end makes the decompressor verify its checksum.
		if _, err = stream.ReadByte(); errors.Is(err, io.EOF) {
			err = s.validate()
		} else if err == nil {
			err = errors.New("it has data after its end")
		}
	}
	if err != nil {
		return nil, damaged(err)
	}
	return s, nil
}

// allowance keeps a small file from asking for all memory.
type allowance struct {
	source     io.Reader
	read, used int
}

var errTooLarge = errors.New("the snapshot would take more than 256 MiB and 1,000 times its own size in memory, which no real one does")

func (a *allowance) Read(p []byte) (int, error) {
	n, err := a.source.Read(p)
	a.read += n
	return n, err
}

// take reports whether that many more bytes may be allocated.
func (a *allowance) take(bytes int) bool {
	if a.used+bytes > 256<<20+1000*a.read {
		return false
	}
	a.used += bytes
	return true
}

func damaged(cause error) error {
	if errors.Is(cause, errTooLarge) {
		return cause
	}
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("the snapshot is cut short. Copy it again, or capture a new one")
	}
	return fmt.Errorf("the snapshot is damaged (%w). Copy it again as a binary file, or capture a new one", cause)
}

// Load is [Read] from a file, which may have been compressed once more.
func Load(path string) (*Snapshot, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := unpack.NewReader(file)
	defer func() { _ = content.Close() }()
	var s *Snapshot
	if err == nil {
		s, err = Read(content)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}
