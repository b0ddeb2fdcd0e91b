package apicheck

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The order is that of the first column of the table in docs/architecture.md. An entry covers the folders below it.
func TestAPackageImportsOnlyWhatLiesAboveIt(t *testing.T) {
	text, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	var order []string
	for _, cell := range regexp.MustCompile("(?m)^\\| `(?:internal|pkg|cmd)[^|]*").FindAllString(string(text), -1) {
		for _, name := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(cell, -1) {
			order = append(order, module+name[1])
		}
	}
	place := func(path string) int {
		if exact := slices.Index(order, path); exact >= 0 {
			return exact
		}
		return slices.IndexFunc(order, func(entry string) bool { return strings.HasPrefix(path, entry+"/") })
	}
	for path, fields := range list(t, `{{.Name}}	{{join .Imports " "}}`, "./internal/...", "./pkg/...", "./cmd/...") {
		if place(path) < 0 {
			t.Errorf("%s is not in the table", path)
		}
		for imported := range strings.FieldsSeq(strings.Join(fields[1:], " ")) {
			if place(imported) > place(path) {
				t.Errorf("%s imports %s, which lies below it", path, imported)
			}
		}
	}
}
