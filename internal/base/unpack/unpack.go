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

// maxWindow bounds the memory that a file can ask for. The tools' highest levels use half of it.
const maxWindow = 256 << 20

var errWindowTooLarge = fmt.Errorf("it needs more than %d MiB to unpack", maxWindow>>20)

// headSize covers any magic number, and the header of the first block of an xz file.
const headSize = 64

// The formats have the names of their tools.
const (
	formatGzip = "gzip"
	formatZstd = "zstd"
	formatLZ4  = "lz4"
	formatXZ   = "xz"
)

var magicNumbers = []struct {
	magic  string
	format string
}{
	{magic: "\x1f\x8b", format: formatGzip},
	{magic: "\x28\xb5\x2f\xfd", format: formatZstd},
	{magic: "\x50\x2a\x4d\x18", format: formatZstd}, // a skippable frame
	{magic: "\x04\x22\x4d\x18", format: formatLZ4},
	{magic: "\x02\x21\x4c\x18", format: formatLZ4}, // the legacy frame
	{magic: "\xfd7zXZ\x00", format: formatXZ},
}

// Format names the compression that data starts with, or is empty.
func Format(head []byte) string {
	for _, known := range magicNumbers {
		if bytes.HasPrefix(head, []byte(known.magic)) {
			return known.format
		}
	}
	return ""
}

// Reader gives a file's content, whether or not it is compressed. One that is cut off ends with [io.ErrUnexpectedEOF].
type Reader struct {
	// Format is empty for a file that is not compressed.
	Format string

	content io.Reader
	source  *watchedSource
	// zstdDecoder is the only kind of decoder that must be closed. It may be nil.
	zstdDecoder *zstd.Decoder
}

// watchedSource notes the end of the file, because each library reports an early one in its own way.
type watchedSource struct {
	io.Reader
	ended bool
}

func (s *watchedSource) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	s.ended = n == 0 && errors.Is(err, io.EOF)
	return n, err
}

// NewReader starts to read. The Reader must be closed, which does not close the file.
func NewReader(file io.Reader) (*Reader, error) {
	source := &watchedSource{Reader: file}
	buffered := bufio.NewReader(source)
	head, _ := buffered.Peek(headSize)
	r := &Reader{Format: Format(head), source: source}
	var err error
	switch r.Format {
	case formatGzip:
		r.content, err = gzip.NewReader(buffered)
	case formatLZ4:
		r.content = lz4.NewReader(buffered)
	case formatXZ:
		r.content, err = newXZReader(buffered, head)
	case formatZstd:
		r.zstdDecoder, err = zstd.NewReader(buffered,
			zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderConcurrency(1))
		r.content = r.zstdDecoder
	default:
		r.content = buffered
	}
	return r, r.explain(err)
}

// newXZReader first checks the size of the dictionary, for which the library has no limit.
func newXZReader(compressed io.Reader, head []byte) (io.Reader, error) {
	const (
		streamHeaderSize = 12
		// lzma2Filter is the filter's id and the length of its options. Their one byte codes the dictionary's size.
		lzma2Filter = "\x21\x01"
		// maxDictionaryCode stands for maxWindow.
		maxDictionaryCode = 32
	)
	blockHeader := head[min(streamHeaderSize, len(head)):]
	_, options, _ := bytes.Cut(blockHeader, []byte(lzma2Filter))
	if len(options) > 0 && options[0] > maxDictionaryCode {
		return nil, errWindowTooLarge
	}
	return xz.NewReader(compressed)
}

// explain words a library's error for the user.
func (r *Reader) explain(err error) error {
	switch {
	case err == nil || r.Format == "" || errors.Is(err, io.EOF):
		return err
	case errors.Is(err, errWindowTooLarge) || errors.Is(err, zstd.ErrWindowSizeExceeded):
		return fmt.Errorf("%w. Unpack it with %s yourself", errWindowTooLarge, r.Format)
	case r.source.ended || errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the %s data is cut short: %w", r.Format, io.ErrUnexpectedEOF)
	default:
		return fmt.Errorf("the %s data is damaged (%w). Copy the file again", r.Format, err)
	}
}

func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	return n, r.explain(err)
}

// Close never fails.
func (r *Reader) Close() error {
	if r.zstdDecoder != nil {
		r.zstdDecoder.Close()
	}
	return nil
}
