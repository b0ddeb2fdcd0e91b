package tracefile

import (
	"fmt"
	"io"
	"os"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/chrome"
	"github.com/rankscope/rankscope/pkg/trace/paje"
	"github.com/rankscope/rankscope/pkg/trace/ti"
)

// Output is a trace being written. It takes its name at the first Flush, or else at Close.
type Output struct {
	writer trace.Writer
	// file is nil for standard output.
	file *atomicfile.File
	// indexPath, if not empty, is a file that names actionsPath. A time-independent trace consists of the two.
	indexPath, actionsPath string
}

// flusher is a writer whose format is valid before it is closed.
type flusher interface {
	Flush() error
}

// unseekable hides a file's other methods. Standard output may be open for appending, where a seek has no effect.
type unseekable struct {
	io.Writer
}

// Create starts a trace. It writes to stdout for the path "-". Discard must be called in the end.
func Create(path string, stdout io.Writer, format Format, report trace.Report) (*Output, error) {
	out := &Output{}
	var destination io.Writer = unseekable{Writer: stdout}
	if path != standardStream {
		if err := out.createFile(path, format); err != nil {
			return nil, err
		}
		destination = out.file
	}
	switch format {
	case Paje:
		out.writer = paje.NewWriter(destination, report)
	case Chrome:
		out.writer = chrome.NewWriter(destination, report)
	case TI:
		out.writer = ti.NewWriter(destination, report)
	default:
		out.Discard()
		return nil, unknownFormat(string(format))
	}
	return out, nil
}

func (o *Output) createFile(path string, format Format) error {
	// A pipe or a device gets the actions themselves.
	if format == TI && !isSpecialFile(path) {
		o.indexPath = path
		o.actionsPath = path + ".actions"
		path = o.actionsPath
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	o.file = file
	return nil
}

func isSpecialFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// Write implements [trace.Writer].
func (o *Output) Write(event *trace.Event) error {
	if err := o.writer.Write(event); err != nil {
		return o.explain(err)
	}
	return nil
}

// Flush makes the file a valid trace of all that has been written, if its format allows that.
func (o *Output) Flush() error {
	writer, canFlush := o.writer.(flusher)
	if !canFlush {
		return nil
	}
	if err := writer.Flush(); err != nil {
		return o.explain(err)
	}
	return o.publish()
}

// Close implements [trace.Writer].
func (o *Output) Close() error {
	if err := o.writer.Close(); err != nil {
		return o.explain(err)
	}
	if err := o.publish(); err != nil {
		return err
	}
	return o.writeIndex()
}

// Discard releases the file, and removes it unless it has its name.
func (o *Output) Discard() {
	if o.file != nil {
		_ = o.file.Close()
	}
}

// explain puts an error in terms of the file's final name.
func (o *Output) explain(err error) error {
	if o.file == nil {
		return err
	}
	return o.file.Explain(err)
}

// publish gives the file its name.
func (o *Output) publish() error {
	if o.file == nil {
		return nil
	}
	return o.file.Publish()
}

func (o *Output) writeIndex() error {
	if o.indexPath == "" {
		return nil
	}
	return atomicfile.Write(o.indexPath, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, o.actionsPath)
		return err
	})
}
