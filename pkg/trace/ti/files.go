package ti

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rankscope/rankscope/internal/base/textfile"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
)

// readSize is small, because there is a buffer for each rank.
const readSize = 4 << 10

// reopeningReader has its file open only during a read, since there may be more ranks than descriptors.
type reopeningReader struct {
	path   string
	offset int64
}

func (r *reopeningReader) Read(p []byte) (int, error) {
	file, err := linuxabi.OpenRegular(r.path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	n, err := file.ReadAt(p, r.offset)
	r.offset += int64(n)
	return n, err
}

// lineFile is an index, or a file of actions.
type lineFile struct {
	path  string
	lines *textfile.Scanner
}

func newLineFile(path string) *lineFile {
	return &lineFile{path: path, lines: textfile.NewScanner(&reopeningReader{path: path}, readSize)}
}

// nextLine passes over comments and blank lines.
func (f *lineFile) nextLine() (string, error) {
	for {
		line, err := f.lines.Next()
		if err != nil {
			return "", err
		}
		text := strings.TrimSpace(string(line))
		if text != "" && text[0] != '#' {
			return text, nil
		}
	}
}

// actionFiles gives the files that an index names, or the given file itself if that holds actions.
func actionFiles(path string) ([]string, error) {
	file := newLineFile(path)
	line, err := file.nextLine()
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: it is empty", ErrNotTI)
	}
	if err != nil {
		return nil, err
	}
	if first := locate(path, line); first != "" {
		return readIndex(file, first)
	}
	if isKnownAction(line) {
		return []string{path}, nil
	}
	return nil, fmt.Errorf("%w: line %d, %.80q, is neither an action nor the name of a file",
		ErrNotTI, file.lines.Number, line)
}

func isKnownAction(line string) bool {
	_, words, hasRank := splitRank(line)
	if !hasRank || len(words) == 0 {
		return false
	}
	return isReplayable(words[0]) || standardSend(words[0]) != ""
}

// readIndex reads the rest of an index whose first file has been found.
func readIndex(index *lineFile, first string) ([]string, error) {
	paths := []string{first}
	for len(paths) < maxRanks {
		name, err := index.nextLine()
		if errors.Is(err, io.EOF) {
			return paths, nil
		}
		if err != nil {
			return nil, err
		}
		path := locate(index.path, name)
		if path == "" {
			return nil, fmt.Errorf("line %d names the file %.200q, which is not there", index.lines.Number, name)
		}
		paths = append(paths, path)
	}
	return nil, fmt.Errorf("the index names more than %d files", maxRanks)
}

// locate finds a file that an index names, or gives "".
func locate(indexPath, name string) string {
	indexFolder := filepath.Dir(indexPath)
	lastFolder := filepath.Base(filepath.Dir(name))
	base := filepath.Base(name)
	candidates := []string{
		filepath.Join(indexFolder, name),
		name,
		// The file may have been moved together with its index.
		filepath.Join(indexFolder, lastFolder, base),
		filepath.Join(indexFolder, base),
	}
	for _, path := range candidates {
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}

// countRanks gives the number of ranks in a file that holds the actions of all, and at least 1.
func countRanks(path string) (int, error) {
	file := newLineFile(path)
	ranks := 1
	for {
		line, err := file.nextLine()
		if errors.Is(err, io.EOF) {
			return ranks, nil
		}
		if err != nil {
			return 0, err
		}
		rank, words, hasRank := splitRank(line)
		if hasRank && len(words) > 0 {
			ranks = max(ranks, rank+1)
		}
	}
}
