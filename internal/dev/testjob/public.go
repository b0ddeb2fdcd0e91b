package testjob

import (
	"os"
	"path/filepath"
	"testing"
)

// Public lists other people's samples, which are not part of the project. They are
// below the folder that RANKSCOPE_TEST_PUBLIC_DATA names. Without it there are none.
func Public(t testing.TB, pattern string) []string {
	folder := os.Getenv("RANKSCOPE_TEST_PUBLIC_DATA")
	if folder == "" {
		return nil
	}
	paths, _ := filepath.Glob(filepath.Join(folder, pattern))
	if len(paths) == 0 {
		t.Fatalf("%s has no %s", folder, pattern)
	}
	return paths
}
