package snapshot

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/internal/base/unpack"
)

// CurrentFormat is the version of the files that [Snapshot.Write] makes. [Read]
// opens this one and all earlier ones. docs/formats.md describes them.
const CurrentFormat = 2

// Format is the version of the files that the first release made.
//
// Deprecated: use CurrentFormat.
const Format = 1

// magic starts the first line, and the format's number ends it.
const magic = "rankscope snapshot "

// ErrNotSnapshot is the error for data that is something else.
var ErrNotSnapshot = errors.New("not a rankscope snapshot")

var (
	errCutShort     = errors.New("the snapshot is cut short. Copy it again, or capture a new one")
	errNeedsNewer   = errors.New("Use a newer rankscope") //nolint:staticcheck // It is the last sentence of an error.
	errDataAfterEnd = errors.New("it has data after its end")
)

// HasHeader reports whether data starts like a snapshot of any format.
func HasHeader(data []byte) bool {
	return bytes.HasPrefix(data, []byte(magic))
}

// Write streams the snapshot.
func (s *Snapshot) Write(w io.Writer) error {
	if _, err := fmt.Fprintf(w, "%s%d\n", magic, CurrentFormat); err != nil {
		return err
	}
	return writeFormat2(w, s)
}

// Save writes the snapshot to a file that only the user can read. An existing
// file is replaced only by a complete one.
func (s *Snapshot) Save(path string) error {
	return atomicfile.Write(path, s.Write)
}

// Read loads a snapshot, and checks that its references hold.
func Read(r io.Reader) (*Snapshot, error) {
	s, err := decode(r)
	if err == nil {
		err = s.validate()
	}
	if err != nil {
		return nil, explain(err)
	}
	return s, nil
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
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s, err := Read(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// decode reads a file of any format, but does not validate what it holds.
func decode(r io.Reader) (*Snapshot, error) {
	budget := &memoryBudget{source: r}
	source := bufio.NewReader(budget)
	format, err := readFirstLine(source)
	if err != nil {
		return nil, err
	}
	switch format {
	case 1:
		return readFormat1(source, budget)
	case 2:
		return readFormat2(source, budget)
	default:
		return nil, fmt.Errorf("the snapshot has format %d, and this rankscope reads up to %d. %w",
			format, CurrentFormat, errNeedsNewer)
	}
}

func readFirstLine(source *bufio.Reader) (format int, err error) {
	line, readErr := source.ReadSlice('\n')
	if !HasHeader(line) {
		return 0, ErrNotSnapshot
	}
	_, scanErr := fmt.Sscanf(string(line), magic+"%d\n", &format)
	if readErr != nil || scanErr != nil || format < 1 {
		return 0, errors.New("its first line has no format number")
	}
	return format, nil
}

// expectEnd fails unless the source has no more data.
func expectEnd(source io.ByteReader) error {
	_, err := source.ReadByte()
	switch {
	case err == nil:
		return errDataAfterEnd
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

// explain turns the cause of a failed [Read] into what the user can do about it.
func explain(cause error) error {
	switch {
	case errors.Is(cause, ErrNotSnapshot), errors.Is(cause, errNeedsNewer), errors.Is(cause, errTooLarge):
		return cause
	case errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF):
		return errCutShort
	default:
		return fmt.Errorf("the snapshot is damaged (%w). Copy it again as a binary file, or capture a new one", cause)
	}
}
