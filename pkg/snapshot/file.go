package snapshot

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/rankscope/rankscope/internal/atomicfile"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Format is the version of the files that [Snapshot.Write] makes. docs/formats.md describes them.
const Format = 1

const magic = "rankscope snapshot "

// ErrNotSnapshot is the error for data that is something else.
var ErrNotSnapshot = errors.New("not a rankscope snapshot")

// HasHeader reports whether data starts like a snapshot of any format.
func HasHeader(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) }

// record is the unit of the stream. Each holds a bounded batch, so neither side
// needs a second copy of the whole.
type record struct {
	Stacks []Stack
	Groups []mpi.Group
	// NewPass starts a pass, to which Processes are then added.
	NewPass   bool
	Processes []Process
	End       bool
}

const batch = 256

// Write streams the snapshot.
func (s *Snapshot) Write(w io.Writer) error {
	if _, err := fmt.Fprintf(w, "%s%d\n", magic, Format); err != nil {
		return err
	}
	compressor, err := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	encoder := gob.NewEncoder(compressor)
	put := func(r record) {
		if err == nil {
			err = encoder.Encode(r)
		}
	}
	for i := 0; i < max(len(s.Stacks), len(s.Groups)); i += batch {
		put(record{Stacks: window(s.Stacks, i), Groups: window(s.Groups, i)})
	}
	for _, pass := range s.Passes {
		for i := 0; i == 0 || i < len(pass.Processes); i += batch {
			put(record{NewPass: i == 0, Processes: window(pass.Processes, i)})
		}
	}
	put(record{End: true})
	if closeErr := compressor.Close(); err == nil {
		err = closeErr
	}
	return err
}

func window[T Stack | mpi.Group | Process](list []T, from int) []T {
	return list[min(from, len(list)):min(from+batch, len(list))]
}

// Save writes the snapshot to a file that only the user can read. An existing
// file is replaced only by a complete one.
func (s *Snapshot) Save(path string) error { return atomicfile.Write(path, s.Write) }

// Read loads a snapshot, and checks that its references hold.
func Read(r io.Reader) (*Snapshot, error) {
	buffered := bufio.NewReader(r)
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
	decompressor, err := zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}
	defer decompressor.Close()
	stream := bufio.NewReader(decompressor)
	s, err := decode(gob.NewDecoder(stream))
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

func damaged(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("the snapshot is cut short. Copy it again, or capture a new one")
	}
	return fmt.Errorf("the snapshot is damaged (%w). Copy it again as a binary file, or capture a new one", cause)
}

func decode(decoder *gob.Decoder) (*Snapshot, error) {
	s := &Snapshot{}
	for {
		var r record
		if err := decoder.Decode(&r); err != nil {
			return nil, err
		}
		s.Stacks, s.Groups = append(s.Stacks, r.Stacks...), append(s.Groups, r.Groups...)
		if r.NewPass {
			s.Passes = append(s.Passes, Pass{})
		}
		if len(r.Processes) > 0 && len(s.Passes) > 0 {
			pass := &s.Passes[len(s.Passes)-1]
			pass.Processes = append(pass.Processes, r.Processes...)
		}
		if r.End {
			return s, nil
		}
	}
}
