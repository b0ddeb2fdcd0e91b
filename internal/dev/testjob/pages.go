package testjob

import (
	"path/filepath"
	"testing"
)

// Pages lists the paths of the project's documentation.
func Pages(t testing.TB) []string {
	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		paths, err := filepath.Glob(Source("../" + pattern))
		check(t, err)
		pages = append(pages, paths...)
	}
	return pages
}
