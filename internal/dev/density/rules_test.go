package main

import (
	"go/parser"
	"go/token"
	"strings"
	"testing"
)

func TestEachKindOfCompressedCodeIsReported(t *testing.T) {
	for statement, want := range map[string]string{
		"if n++; n > 1 {}":             "hidden in an initializer",
		"switch n = next(); n {}":      "hidden in an initializer",
		"a, b, c = 1, 2, 3":            "three or more values",
		"_ = a && (b || c) && !(d||e)": "five or more terms",
		"_ = map[bool]int{true: 1}[a]": "indexed in place",
		"if err := f(); err != nil {}": "",
		"a, b, c := f()":               "",
		"_ = a && b || c && d":         "",
	} {
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, "a.go", "package a\nfunc f() {"+statement+"}", 0)
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(checkFile(positions, file), "\n")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s gave %q, want %q", statement, got, want)
		}
	}
}
