package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// LongestLine bounds a line. An all-to-all among a million ranks fits.
const LongestLine = 32 << 20

// Scanner gives lines without their ends, which may be LF, CRLF or CR. It drops a
// byte-order mark, and decodes UTF-16 that starts with one.
type Scanner struct {
	source io.Reader
	buffer []byte
	// The unread part of the buffer is from start on, and has no line's end before searched.
	start, searched int
	begun, afterCR  bool
	// onlyLF says that the buffer holds no CR, which makes the search faster.
	onlyLF bool
	err    error

	// Number is that of the last line, from 1.
	Number int
	// Unended says that the last line stopped with the file, and so may be cut off.
	Unended bool
}

// NewScanner reads in pieces of about the given size.
func NewScanner(r io.Reader, size int) *Scanner {
	return &Scanner{source: r, buffer: make([]byte, 0, size)}
}

// Next returns a line that holds until the next call, or [io.EOF].
func (s *Scanner) Next() ([]byte, error) {
	for {
		if s.afterCR && s.start < len(s.buffer) {
			if s.afterCR = false; s.buffer[s.start] == '\n' {
				s.start++
				s.searched = s.start
			}
		}
		var end int
		if s.onlyLF {
			end = bytes.IndexByte(s.buffer[s.searched:], '\n')
		} else {
			end = bytes.IndexAny(s.buffer[s.searched:], "\r\n")
		}
		if end >= 0 {
			end += s.searched
			line := s.buffer[s.start:end]
			s.start, s.searched, s.afterCR = end+1, end+1, s.buffer[end] == '\r'
			s.Number++
			return line, nil
		}
		if s.searched = len(s.buffer); s.err == nil {
			s.fill()
			continue
		}
		line := s.buffer[s.start:]
		if len(line) == 0 || !errors.Is(s.err, io.EOF) {
			return nil, s.err
		}
		s.start, s.Unended = len(s.buffer), true
		s.Number++
		return line, nil
	}
}

func (s *Scanner) fill() {
	if !s.begun {
		s.begun, s.source = true, Decoded(s.source)
	}
	s.buffer = s.buffer[:copy(s.buffer, s.buffer[s.start:])]
	s.start, s.searched = 0, len(s.buffer)
	if len(s.buffer) > LongestLine {
		s.err = fmt.Errorf("line %d is longer than %d MiB", s.Number+1, LongestLine>>20)
		return
	}
	if len(s.buffer) == cap(s.buffer) {
		s.buffer = append(make([]byte, 0, 2*len(s.buffer)+1), s.buffer...)
	}
	n, err := s.source.Read(s.buffer[len(s.buffer):cap(s.buffer)])
	s.buffer, s.err = s.buffer[:len(s.buffer)+n], err
	s.onlyLF = bytes.IndexByte(s.buffer[s.searched:], '\r') < 0
}

// Decoded gives UTF-8 without a byte-order mark. Text that has no mark passes unchanged.
func Decoded(r io.Reader) io.Reader {
	const least = 16
	buffered := bufio.NewReaderSize(r, least)
	if head, _ := buffered.Peek(2); len(head) == 2 && head[0] >= 0xef && head[1] >= 0xbb {
		return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
	}
	return buffered
}
