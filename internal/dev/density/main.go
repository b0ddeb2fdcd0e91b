// Command density finds compressed code of the kinds that no stock linter reports.
// Its arguments are folders or files. CONTRIBUTING.md gives the rules.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
)

func main() {
	clean := true
	for _, root := range os.Args[1:] {
		findings, err := checkTree(root)
		if err != nil {
			fmt.Fprintln(os.Stderr, "density:", err)
			os.Exit(2)
		}
		for _, finding := range findings {
			fmt.Println(finding)
			clean = false
		}
	}
	if !clean {
		os.Exit(1)
	}
}

// checkTree checks each Go file that a person has written.
func checkTree(root string) ([]string, error) {
	var findings []string
	positions := token.NewFileSet()
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(positions, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		if !ast.IsGenerated(file) {
			findings = append(findings, checkFile(positions, file)...)
		}
		return nil
	})
	return findings, err
}
