package tracefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/rankscope/rankscope/internal/base/textfile"
	"github.com/rankscope/rankscope/internal/base/unpack"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/dlog"
	"github.com/rankscope/rankscope/pkg/trace/paje"
	"github.com/rankscope/rankscope/pkg/trace/ti"
)

// Input is an open trace, which must be closed.
type Input struct {
	trace.Reader
	// Snapshot is set instead of the Reader if the file is one.
	Snapshot *snapshot.Snapshot

	// file is nil for standard input.
	file *os.File
	// size is 0 where it is not known, as for a pipe.
	size   int64
	source countingReader
	// indexed says that the events come from other files, which this one lists.
	indexed bool
}

type countingReader struct {
	reader    io.Reader
	bytesRead int64
}

func (c *countingReader) Read(buffer []byte) (int, error) {
	n, err := c.reader.Read(buffer)
	c.bytesRead += int64(n)
	return n, err
}

// Open opens a trace or a snapshot, which may be compressed. It reads stdin for the path "-".
func Open(path string, stdin io.Reader, report trace.Report) (*Input, error) {
	in := &Input{source: countingReader{reader: stdin}}
	if path != standardStream {
		if err := in.openFile(path); err != nil {
			return nil, err
		}
	}
	if err := in.recognize(path, report); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), in.Close())
	}
	return in, nil
}

func (in *Input) openFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	in.file = file
	in.source.reader = file
	if info, err := file.Stat(); err == nil {
		in.size = info.Size()
	}
	return nil
}

// Close leaves standard input open.
func (in *Input) Close() error {
	if in.file == nil {
		return nil
	}
	return in.file.Close()
}

// Progress says how much of the file has been read, from 0 to 1, if that is known.
func (in *Input) Progress() (fraction float64, known bool) {
	if in.size == 0 || in.indexed {
		return 0, false
	}
	return float64(in.source.bytesRead) / float64(in.size), true
}

// recognize sets the Reader or the Snapshot, going by how the content starts.
func (in *Input) recognize(path string, report trace.Report) error {
	const headSize = 64 << 10
	unpacked, err := unpack.NewReader(&in.source)
	if err != nil {
		return err
	}
	content := bufio.NewReaderSize(unpacked, headSize)
	head, err := content.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	first := firstByteOutsideComments(head)
	isPlainFile := in.size > 0 && unpacked.Format == ""
	switch {
	case len(head) == 0:
		return errors.New("the file is empty")
	case snapshot.HasHeader(head):
		in.Snapshot, err = snapshot.Read(content)
		return err
	case dlog.HasHeader(head):
		in.Reader, err = dlog.NewReader(content, report)
		return err
	case first == '%' || first == onlyComments:
		in.Reader = paje.NewReader(content, report)
		return nil
	case first == '{' || first == '[':
		return errors.New("it is JSON. Chrome's format is written, but not read: open it in Perfetto")
	case !isPlainFile:
		return errors.New("it is not a Paje or DLOG trace, and a time-independent one must be a plain file")
	default:
		return in.openTimeIndependent(path, report)
	}
}

func (in *Input) openTimeIndependent(path string, report trace.Report) error {
	reader, err := ti.Open(path, report)
	if errors.Is(err, ti.ErrNotTI) {
		return fmt.Errorf("it is not a Paje or DLOG trace or a snapshot, and %w", err)
	}
	if err != nil {
		return err
	}
	in.Reader = reader
	in.indexed = true
	return nil
}

// onlyComments stands for the first byte of a text that has only comments and blank lines.
const onlyComments = 0

func firstByteOutsideComments(head []byte) byte {
	lines := textfile.NewScanner(bytes.NewReader(head), len(head))
	for {
		line, err := lines.Next()
		if err != nil {
			return onlyComments
		}
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' {
			return line[0]
		}
	}
}
