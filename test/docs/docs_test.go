// Package docs holds the documentation against the source tree. It needs no job.
package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// matches gives the first group of each match of a pattern in a page.
func matches(t *testing.T, page, pattern string) []string {
	var groups []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(read(t, page), -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// goSource joins the product's Go files.
func goSource(t *testing.T) string {
	var source strings.Builder
	root := os.DirFS(testjob.Source(".."))
	err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			source.WriteString(read(t, testjob.Source("../"+path)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return source.String()
}

func TestEveryLinkLeadsToAFile(t *testing.T) {
	for _, page := range testjob.Pages(t) {
		for _, link := range matches(t, page, `\]\(([^)#:]+)(?:#[^)]*)?\)`) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link)); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			}
		}
	}
}

func TestEveryPathOfTheTreeThatIsNamedExists(t *testing.T) {
	const inTheTree = "`((?:api|cmd|docs|examples|internal|pkg|scripts|test|testdata)/[a-z0-9_./-]+)`"
	for _, page := range testjob.Pages(t) {
		for _, path := range matches(t, page, inTheTree) {
			if _, err := os.Stat(testjob.Source("../" + path)); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			}
		}
	}
}

// The pages on internals write a step of the code as `path.go` `name`.
func TestEveryNameThatFollowsAFileIsInIt(t *testing.T) {
	steps := regexp.MustCompile("`([a-z0-9_/]+/[a-z0-9_]+\\.go)`:? `(?:\\w+\\.)?(\\w+)`")
	for _, page := range testjob.Pages(t) {
		for _, step := range steps.FindAllStringSubmatch(read(t, page), -1) {
			file, name := step[1], step[2]
			if !regexp.MustCompile(`\b` + name + `\b`).MatchString(read(t, testjob.Source("../"+file))) {
				t.Errorf("%s: %s has no %s", filepath.Base(page), file, name)
			}
		}
	}
}

func TestEveryMessageInTheTroubleshootingTableExists(t *testing.T) {
	// A long message is written as several strings that are joined.
	source := regexp.MustCompile(`" ?\+\s*"`).ReplaceAllString(goSource(t), "")
	rows := matches(t, testjob.Source("../docs/troubleshooting.md"), `(?m)^\| “(.*?)” \|`)
	if len(rows) == 0 {
		t.Fatal("the table has no rows")
	}
	for _, row := range rows {
		for part := range strings.SplitSeq(strings.ReplaceAll(row, "”, “", "…"), "…") {
			if !strings.Contains(source, strings.TrimSpace(part)) {
				t.Errorf("no message says %q", part)
			}
		}
	}
}
