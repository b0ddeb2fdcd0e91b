package trace

import (
	"context"
	"errors"
	"io"
)

// Reader is a source of events.
type Reader interface {
	// Read fills in the next event, or returns [io.EOF].
	Read(*Event) error
}

// Writer is a sink for events.
type Writer interface {
	Write(*Event) error
	// Close ends the trace, but does not close what it is written to.
	Close() error
}

// Copy writes all events of a reader, and closes the writer.
func Copy(ctx context.Context, w Writer, r Reader) error {
	const eventsPerCancelCheck = 1 << 10
	var event Event
	for count := 0; ; count++ {
		if count%eventsPerCancelCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		err := r.Read(&event)
		if errors.Is(err, io.EOF) {
			return w.Close()
		}
		if err != nil {
			return err
		}
		if err := w.Write(&event); err != nil {
			return err
		}
	}
}
