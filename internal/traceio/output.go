package traceio

import "io"

// flushSize is how much an Output collects before it writes.
const flushSize = 64 << 10

// Output is a buffer that is written only between records, so that a file never ends inside one. It keeps the first
// error.
type Output struct {
	To    io.Writer
	Bytes []byte
	Err   error
}

// EndRecord writes the buffer if it is large.
func (o *Output) EndRecord() error {
	if len(o.Bytes) < flushSize {
		return o.Err
	}
	return o.Flush()
}

// Flush writes the buffer.
func (o *Output) Flush() error {
	if o.Err == nil && len(o.Bytes) > 0 {
		_, o.Err = o.To.Write(o.Bytes)
	}
	o.Bytes = o.Bytes[:0]
	return o.Err
}

// Add appends text.
func (o *Output) Add(parts ...string) {
	for _, part := range parts {
		o.Bytes = append(o.Bytes, part...)
	}
}
