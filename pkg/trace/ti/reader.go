package ti

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/base/textfile"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/trace"
)

// ErrNotTI is wrapped by the error for a file that holds neither actions nor the names of files.
var ErrNotTI = errors.New("not a time-independent trace")

const mostRanks = 1 << 24

// source is one file of actions. It is open only during a read, since there may be more ranks than descriptors.
type source struct {
	path   string
	offset int64
	lines  *textfile.Scanner
}

func newSource(path string) *source {
	s := &source{path: path}
	s.lines = textfile.NewScanner(s, 4<<10)
	return s
}

func (s *source) Read(p []byte) (int, error) {
	file, err := linuxabi.OpenRegular(s.path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	n, err := file.ReadAt(p, s.offset)
	s.offset += int64(n)
	return n, err
}

// next passes over comments and blank lines.
func (s *source) next() (string, error) {
	for {
		line, err := s.lines.Next()
		if text := strings.TrimSpace(string(line)); err != nil || text != "" && text[0] != '#' {
			return text, err
		}
	}
}

func splitRank(line string) (rank int, words []string, ok bool) {
	words = strings.Fields(line)
	rank, err := strconv.Atoi(words[0])
	return rank, words[1:], err == nil && rank >= 0 && rank < mostRanks
}

type reader struct {
	*timeline
	report  trace.Report
	sources []*source
	ranks   int
}

// Open reads an index, or a file that holds the actions of all ranks. The files of
// an index are looked for beside it and in the working folder.
func Open(path string, report trace.Report) (trace.Reader, error) {
	paths, err := actionFiles(path)
	if err != nil {
		return nil, err
	}
	r := &reader{timeline: newTimeline(), report: report, ranks: len(paths)}
	for _, path := range paths {
		r.sources = append(r.sources, newSource(path))
	}
	if len(paths) > 1 {
		return r, nil
	}
	// The length of a vector is the number of ranks.
	for all := newSource(paths[0]); ; {
		line, err := all.next()
		if errors.Is(err, io.EOF) {
			return r, nil
		} else if err != nil {
			return nil, err
		}
		if rank, words, ok := splitRank(line); ok && len(words) > 0 {
			r.ranks = max(r.ranks, rank+1)
		}
	}
}

func actionFiles(index string) (paths []string, err error) {
	for listed := newSource(index); len(paths) < mostRanks; {
		line, err := listed.next()
		if errors.Is(err, io.EOF) && paths != nil {
			return paths, nil
		} else if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w: it is empty", ErrNotTI)
		} else if err != nil {
			return nil, err
		}
		path := locate(index, line)
		if _, words, ok := splitRank(line); paths == nil && path == "" && ok && len(words) > 0 {
			if _, known := grammar(words[0]); known || plainSend(words[0]) != "" {
				return []string{index}, nil
			}
		}
		if path == "" && paths == nil {
			return nil, fmt.Errorf("%w: line %d, %.80q, is neither an action nor the name of a file", ErrNotTI, listed.lines.Number, line)
		} else if path == "" {
			return nil, fmt.Errorf("line %d names the file %.200q, which is not there", listed.lines.Number, line)
		}
		paths = append(paths, path)
	}
	return nil, fmt.Errorf("the index names more than %d files", mostRanks)
}

// locate also finds a file that was moved together with its index.
func locate(index, name string) string {
	folder, base := filepath.Dir(index), filepath.Base(name)
	for _, path := range []string{filepath.Join(folder, name), name, filepath.Join(folder, filepath.Base(filepath.Dir(name)), base), filepath.Join(folder, base)} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}

// Read takes one action from each file in turn, so that few messages are open at a time.
func (r *reader) Read(e *trace.Event) error {
	for r.Ranks.Read(e) != nil {
		if len(r.sources) == 0 {
			return io.EOF
		}
		for i, s := range r.sources {
			if err := r.step(s); errors.Is(err, io.EOF) {
				r.sources[i] = nil
			} else if err != nil {
				return err
			}
		}
		r.sources = slices.DeleteFunc(r.sources, func(s *source) bool { return s == nil })
		r.advance()
	}
	return nil
}

func (r *reader) step(s *source) error {
	for {
		line, err := s.next()
		if err != nil {
			return err
		}
		rank, words, ok := splitRank(line)
		a, err := parseAction(rank, words, r.ranks)
		if !ok {
			err = errors.New("the line does not start with a rank")
		}
		_, known := grammar(a.name)
		problem := trace.Problem{Severity: trace.Invalid, Line: s.lines.Number}
		switch a.line = problem.Line; {
		case s.lines.Unended && (err != nil || !known):
			problem.Severity, problem.Text = trace.Notice, "the last line of "+s.path+" is cut off, and is left out"
		case err != nil:
			problem.Text = "in " + s.path + ", " + err.Error()
		default:
			r.start(a)
			return nil
		}
		r.report(problem)
	}
}
