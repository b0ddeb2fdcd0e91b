// Package unpack reads through the compression that systemd and users put on files.
package unpack

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

// largestWindow bounds the memory that a file can ask for. The tools' highest levels use half of it.
const largestWindow = 256 << 20

// Format names the compression that data starts with, or is empty.
func Format(head []byte) string {
	for magic, name := range map[string]string{"\x1f\x8b": "gzip", "\x28\xb5\x2f\xfd": "zstd", "\x50\x2a\x4d\x18": "zstd", "\x04\x22\x4d\x18": "lz4", "\x02\x21\x4c\x18": "lz4", "\xfd7zXZ\x00": "xz"} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return name
		}
	}
	return ""
}

// Reader gives a file's content, whether or not it is compressed. One that is cut off ends with [io.ErrUnexpectedEOF].
type Reader struct {
	// Format is empty for a file that is not compressed.
	Format  string
	content io.Reader
	source  *watchedSource
	release func()
}

// watchedSource notes its end, which each library reports in its own way.
type watchedSource struct {
	io.Reader
	ended bool
}

func (s *watchedSource) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	s.ended = n == 0 && errors.Is(err, io.EOF)
	return n, err
}

// NewReader starts to read. The Reader must be closed, which does not close r.
func NewReader(r io.Reader) (*Reader, error) {
	source := &watchedSource{Reader: r}
	buffered := bufio.NewReader(source)
	head, _ := buffered.Peek(64)
	u := &Reader{Format: Format(head), content: buffered, source: source, release: func() {}}
	var err error
	switch u.Format {
	case "gzip":
		u.content, err = gzip.NewReader(buffered)
	case "lz4":
		u.content = lz4.NewReader(buffered)
	case "xz":
		if err = checkDictionary(head); err == nil {
			u.content, err = xz.NewReader(buffered)
		}
	case "zstd":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(largestWindow), zstd.WithDecoderConcurrency(1)); err == nil {
			u.content, u.release = decoder, decoder.Close
		}
	}
	return u, u.explain(err)
}

var errWindow = fmt.Errorf("it needs more than %d MiB to unpack", largestWindow>>20)

// checkDictionary finds the LZMA2 filter in the first block's header. Its one byte of options is the size of the dictionary.
func checkDictionary(head []byte) error {
	const streamHeader, largest = 12, 32
	if _, options, found := bytes.Cut(head[min(streamHeader, len(head)):], []byte{0x21, 1}); found && len(options) > 0 && options[0] > largest {
		return errWindow
	}
	return nil
}

func (u *Reader) explain(err error) error {
	switch {
	case err == nil || u.Format == "" || errors.Is(err, io.EOF):
		return err
	case errors.Is(err, errWindow) || errors.Is(err, zstd.ErrWindowSizeExceeded):
		return fmt.Errorf("%w. Unpack it with %s yourself", errWindow, u.Format)
	case u.source.ended || errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the %s data is cut short: %w", u.Format, io.ErrUnexpectedEOF)
	}
	return fmt.Errorf("the %s data is damaged (%w). Copy the file again", u.Format, err)
}

func (u *Reader) Read(p []byte) (int, error) {
	n, err := u.content.Read(p)
	return n, u.explain(err)
}

// Close never fails.
func (u *Reader) Close() error {
	u.release()
	return nil
}
