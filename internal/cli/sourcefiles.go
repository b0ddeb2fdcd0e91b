package cli

import (
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/rankscope/rankscope/internal/base/textfile"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
)

// sourceFiles has the lines of the files that a report has quoted, by path.
type sourceFiles map[string][]string

// lines reads only files that are named like source code, since a snapshot can name any file.
// It gives nil for any other, and for one that cannot be read.
func (files sourceFiles) lines(path string) []string {
	lines, known := files[path]
	if !known && isNamedLikeSource(path) {
		lines = readSourceFile(path)
		files[path] = lines
	}
	return lines
}

func isNamedLikeSource(path string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".c", ".h", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".inl", ".tpp", ".cu", ".hip",
		".f", ".for", ".ftn", ".f77", ".f90", ".f95", ".f03", ".f08", ".inc",
		".py", ".pyx", ".rs", ".go", ".jl":
		return true
	default:
		return false
	}
}

func readSourceFile(path string) []string {
	const largest = 16 << 20
	file, err := linuxabi.OpenRegular(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	lines, _ := textfile.ReadLines(io.NewSectionReader(file, 0, math.MaxInt64), largest)
	return lines
}
