// Package tracefile opens traces by their content, and creates them by their names.
package tracefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/internal/base/textfile"
	"github.com/rankscope/rankscope/internal/base/unpack"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/chrome"
	"github.com/rankscope/rankscope/pkg/trace/dlog"
	"github.com/rankscope/rankscope/pkg/trace/paje"
	"github.com/rankscope/rankscope/pkg/trace/ti"
)

// Format is the name of a format that can be written.
type Format string

// The formats.
const (
	Paje   Format = "paje"
	TI     Format = "ti"
	Chrome Format = "chrome"
)

// FormatOf goes by a name's ending, unless a format is given.
func FormatOf(given, path string) (Format, error) {
	switch format := Format(strings.ToLower(given)); format {
	case Paje, TI, Chrome:
		return format, nil
	case "":
		if format, ok := map[string]Format{".ti": TI, ".json": Chrome}[strings.ToLower(filepath.Ext(path))]; ok {
			return format, nil
		}
		return Paje, nil
	}
	return "", fmt.Errorf("there is no trace format %q. Use one of: paje, ti, chrome", given)
}

// Input is an open trace, which must be closed.
type Input struct {
	trace.Reader
	// Snapshot is set instead of the Reader if the file is one.
	Snapshot *snapshot.Snapshot
	io.Closer
	source *counted
	// indexed says that the events come from other files.
	indexed bool
}

// Part says how much of the file has been read, from 0 to 1. It gives false where that is not known.
func (in *Input) Part() (float64, bool) {
	return float64(in.source.done) / float64(in.source.size), in.source.size > 0 && !in.indexed
}

type counted struct {
	io.Reader
	done, size int64
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.done += int64(n)
	return n, err
}

// Open reads standard input for "-".
func Open(path string, stdin io.Reader, report trace.Report) (*Input, error) {
	source := &counted{Reader: stdin}
	in := &Input{Closer: io.NopCloser(nil), source: source}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		if info, err := file.Stat(); err == nil {
			source.size = info.Size()
		}
		source.Reader, in.Closer = file, file
	}
	if err := in.recognize(path, source, report); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), in.Close())
	}
	return in, nil
}

func (in *Input) recognize(path string, source *counted, report trace.Report) (err error) {
	const headSize = 64 << 10
	content, err := unpack.NewReader(source)
	if err != nil {
		return err
	}
	buffered := bufio.NewReaderSize(content, headSize)
	head, err := buffered.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	err = nil
	switch first := firstWord(head); {
	case len(head) == 0:
		err = errors.New("the file is empty")
	case snapshot.HasHeader(head):
		in.Snapshot, err = snapshot.Read(buffered)
	case dlog.HasHeader(head):
		in.Reader, err = dlog.NewReader(buffered, report)
	case first == '%' || first == 0:
		in.Reader = paje.NewReader(buffered, report)
	case first == '{' || first == '[':
		err = errors.New("it is JSON. Chrome's format is written, but not read: open it in Perfetto")
	case source.size == 0 || content.Format != "":
		err = errors.New("it is not a Paje or DLOG trace, and a time-independent one must be a plain file")
	default:
		in.indexed = true
		if in.Reader, err = ti.Open(path, report); errors.Is(err, ti.ErrNotTI) {
			err = fmt.Errorf("it is not a Paje or DLOG trace or a snapshot, and %w", err)
		}
	}
	return err
}

// firstWord gives the first byte outside comments, or 0.
func firstWord(head []byte) byte {
	for lines := textfile.NewScanner(bytes.NewReader(head), len(head)); ; {
		line, err := lines.Next()
		if err != nil {
			return 0
		}
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			return line[0]
		}
	}
}

// Output is a trace being written. It takes its name at the first Flush, or else at Close.
type Output struct {
	writer trace.Writer
	// file is nil for standard output.
	file *atomicfile.File
	// finish is more work once the file has its name.
	finish func() error
}

// Create writes to standard output for "-". Discard must be called in the end.
func Create(path string, stdout io.Writer, format Format, report trace.Report) (*Output, error) {
	// Standard output may be open for appending, where a seek has no effect.
	out, to := &Output{finish: func() error { return nil }}, io.Writer(struct{ io.Writer }{stdout})
	if info, err := os.Stat(path); path != "-" {
		if index := path; format == TI && (err != nil || info.Mode().IsRegular()) {
			path += ".actions"
			out.finish = func() error {
				return atomicfile.Write(index, func(w io.Writer) error {
					_, err := fmt.Fprintln(w, path)
					return err
				})
			}
		}
		if out.file, err = atomicfile.Create(path); err != nil {
			return nil, err
		}
		to = out.file
	}
	switch format {
	case Paje:
		out.writer = paje.NewWriter(to, report)
	case Chrome:
		out.writer = chrome.NewWriter(to, report)
	case TI:
		out.writer = ti.NewWriter(to, report)
	}
	return out, nil
}

func (o *Output) publish(err error) error {
	if o.file == nil {
		return err
	} else if err != nil {
		return o.file.Explain(err)
	}
	return o.file.Publish()
}

// Write implements [trace.Writer].
func (o *Output) Write(e *trace.Event) error {
	if err := o.writer.Write(e); err != nil {
		return o.publish(err)
	}
	return nil
}

// Flush makes the file a valid trace of all that has been written.
func (o *Output) Flush() error {
	if flusher, ok := o.writer.(interface{ Flush() error }); ok {
		return o.publish(flusher.Flush())
	}
	return nil
}

// Close implements [trace.Writer].
func (o *Output) Close() error {
	if err := o.publish(o.writer.Close()); err != nil {
		return err
	}
	return o.finish()
}

// Discard releases the file, and removes it unless it has its name.
func (o *Output) Discard() {
	if o.file != nil {
		_ = o.file.Close()
	}
}
