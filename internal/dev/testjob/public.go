package testjob

import (
	"os"
	"path/filepath"
	"testing"
)

// Public lists other people's samples, which are not part of the project. They are
// below the folder that RANKSCOPE_TEST_PUBLIC_DATA names. Without it there are none.
func Public(t testing.TB, pattern string) []string {
	root := os.Getenv("RANKSCOPE_TEST_PUBLIC_DATA")
	if root == "" {
		return nil
	}
	paths, _ := filepath.Glob(filepath.Join(root, pattern))
	if len(paths) == 0 {
		t.Fatalf("%s has no %s", root, pattern)
	}
	return paths
}
