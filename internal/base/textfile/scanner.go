package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// LongestLine bounds a line. An all-to-all among a million ranks fits.
const LongestLine = 32 << 20

// Scanner gives lines without their ends, which may be LF, CRLF or CR. It drops a
// byte-order mark, and decodes UTF-16 that starts with one.
type Scanner struct {
	// Number is that of the last line, from 1.
	Number int
	// Unended says that the last line stopped with the file, and so may be cut off.
	Unended bool

	source io.Reader
	// decoding says that source has been wrapped in its decoder. Choosing that takes a read, so NewScanner does not.
	decoding bool
	// err is what ended the source.
	err error

	buffer []byte
	// start is where the next line begins in the buffer. It has no end before searched.
	start    int
	searched int
	// afterCR says that the last line ended in CR, so that an LF which follows belongs to it.
	afterCR bool
	// onlyLF says that the buffer holds no CR, which makes the search faster.
	onlyLF bool
}

// NewScanner reads in pieces of about the given size.
func NewScanner(r io.Reader, size int) *Scanner {
	return &Scanner{source: r, buffer: make([]byte, 0, size)}
}

// Next returns a line that holds until the next call, or [io.EOF].
func (s *Scanner) Next() ([]byte, error) {
	for {
		s.skipLFOfCRLF()
		var distance int
		if s.onlyLF {
			distance = bytes.IndexByte(s.buffer[s.searched:], '\n')
		} else {
			distance = bytes.IndexAny(s.buffer[s.searched:], "\r\n")
		}
		if distance >= 0 {
			return s.takeLine(s.searched + distance), nil
		}
		s.searched = len(s.buffer)
		if s.err != nil {
			return s.takeUnendedLine()
		}
		s.fill()
	}
}

func (s *Scanner) skipLFOfCRLF() {
	if !s.afterCR || s.start == len(s.buffer) {
		return
	}
	s.afterCR = false
	if s.buffer[s.start] == '\n' {
		s.start++
		s.searched = s.start
	}
}

// takeLine gives the line whose CR or LF is at the given place.
func (s *Scanner) takeLine(end int) []byte {
	line := s.buffer[s.start:end]
	s.afterCR = s.buffer[end] == '\r'
	s.start = end + 1
	s.searched = s.start
	s.Number++
	return line
}

// takeUnendedLine gives what is left at the end of the file, or else the source's error.
func (s *Scanner) takeUnendedLine() ([]byte, error) {
	line := s.buffer[s.start:]
	if len(line) == 0 || !errors.Is(s.err, io.EOF) {
		return nil, s.err
	}
	s.start = len(s.buffer)
	s.Unended = true
	s.Number++
	return line, nil
}

// fill moves the unfinished line to the front of the buffer, and reads more behind it.
func (s *Scanner) fill() {
	if !s.decoding {
		s.decoding = true
		s.source = Decoded(s.source)
	}
	kept := copy(s.buffer, s.buffer[s.start:])
	s.buffer = s.buffer[:kept]
	s.start = 0
	s.searched = kept
	if kept > LongestLine {
		s.err = fmt.Errorf("line %d is longer than %d MiB", s.Number+1, LongestLine>>20)
		return
	}
	if kept == cap(s.buffer) {
		larger := make([]byte, 0, 2*kept+1)
		s.buffer = append(larger, s.buffer...)
	}
	added, err := s.source.Read(s.buffer[kept:cap(s.buffer)])
	s.buffer = s.buffer[:kept+added]
	s.err = err
	s.onlyLF = bytes.IndexByte(s.buffer[kept:], '\r') < 0
}
