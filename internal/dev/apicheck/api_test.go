// Package apicheck holds the exported API against api/rankscope.txt, and the imports against the architecture.
package apicheck

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/rankscope/rankscope/"
	record = "../../../api/rankscope.txt"
)

var update = flag.Bool("update", false, "rewrite "+record)

// list gives one field, or more, for each package.
func list(t *testing.T, format string, args ...string) map[string][]string {
	t.Helper()
	command := exec.Command("go", append([]string{"list", "-f", "{{.ImportPath}}\t" + format}, args...)...)
	command.Dir, command.Stderr = "../../..", os.Stderr
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	fields := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		words := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		fields[words[0]] = words[1:]
	}
	return fields
}

// signature leaves out the names of parameters, on which no caller depends.
func signature(s *types.Signature, q types.Qualifier) string {
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for v := range tuple.Variables() {
			variables = append(variables, types.NewParam(token.NoPos, nil, "", v.Type()))
		}
		return types.NewTuple(variables...)
	}
	return parameters(s.TypeParams(), q) + strings.TrimPrefix(types.TypeString(types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic()), q), "func")
}

func parameters(list *types.TypeParamList, q types.Qualifier) (text string) {
	for p := range list.TypeParams() {
		text += fmt.Sprintf("[%s %s]", p, types.TypeString(p.Constraint(), q))
	}
	return text
}

func describeType(object *types.TypeName, q types.Qualifier) (lines []string) {
	named, ok := object.Type().(*types.Named)
	if !ok {
		return []string{"type " + object.Name() + " = " + types.TypeString(types.Unalias(object.Type()), q)}
	}
	head := "type " + object.Name() + parameters(named.TypeParams(), q)
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		lines = append(lines, head+" struct")
		if types.Comparable(named) {
			lines = append(lines, head+" is comparable")
		}
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				kind := "field"
				if field.Embedded() {
					kind = "embedded"
				}
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s.%s %s %s", kind, object.Name(), field.Name(), types.TypeString(field.Type(), q), underlying.Tag(i))))
			}
		}
	case *types.Interface:
		if !underlying.IsMethodSet() {
			return []string{head + " " + types.TypeString(underlying, q)}
		}
		// One more method breaks every implementation, so the whole set is one line.
		var names []string
		for method := range underlying.Methods() {
			names = append(names, method.Name())
			lines = append(lines, fmt.Sprintf("method (%s) %s%s", object.Name(), method.Name(), signature(method.Signature(), q)))
		}
		lines = append(lines, fmt.Sprintf("%s interface { %s }", head, strings.Join(names, ", ")))
	default:
		lines = append(lines, head+" "+types.TypeString(underlying, q))
	}
	for method := range named.Methods() {
		if method.Exported() {
			lines = append(lines, fmt.Sprintf("method (%s) %s%s", types.TypeString(method.Signature().Recv().Type(), q), method.Name(), signature(method.Signature(), q)))
		}
	}
	return lines
}

func describe(object types.Object, q types.Qualifier) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", object.Name(), types.TypeString(object.Type(), q), object.Val().ExactString())}
	case *types.Func:
		return []string{"func " + object.Name() + signature(object.Signature(), q)}
	case *types.TypeName:
		return describeType(object, q)
	}
	return []string{"var " + object.Name() + " " + types.TypeString(object.Type(), q)}
}

func TestTheExportedAPIIsTheRecordedOne(t *testing.T) {
	exports := list(t, "{{.Export}}", "-export", "-deps", "./pkg/...")
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path][0]) })
	var got []string
	for path := range exports {
		if !strings.HasPrefix(path, module+"pkg/") {
			continue
		}
		pkg, err := loader.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		q := func(other *types.Package) string {
			if strings.HasPrefix(other.Path(), module+"internal/") {
				t.Errorf("the API of %s shows %s", path, other.Path())
			}
			if other == pkg {
				return ""
			}
			return other.Name()
		}
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				for _, line := range describe(pkg.Scope().Lookup(name), q) {
					got = append(got, strings.TrimPrefix(path, module+"pkg/")+": "+line+"\n")
				}
			}
		}
	}
	if slices.Sort(got); *update {
		if err := os.WriteFile(record, []byte(strings.Join(got, "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	recorded, err := os.ReadFile(record)
	if err != nil {
		t.Fatal(err)
	}
	want := slices.Collect(strings.Lines(string(recorded)))
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Errorf("this is gone or changed, which breaks programs: %s", line)
		}
	}
	for _, line := range got {
		if !slices.Contains(want, line) {
			t.Errorf("this is new, and `make api` records it: %s", line)
		}
	}
}

func TestEachPackageHasADocCommentAndAnExample(t *testing.T) {
	for path, fields := range list(t, "{{.Dir}}\t{{.Doc}}", "./pkg/...") {
		examples, _ := os.ReadFile(fields[0] + "/example_test.go")
		if !strings.HasPrefix(fields[1], "Package ") || !strings.Contains(string(examples), "\nfunc Example") {
			t.Errorf("%s lacks one of them", path)
		}
	}
}

func TestTheCommandLinksNeitherDelvesProcessesNorC(t *testing.T) {
	for path, fields := range list(t, "{{.Standard}}\t{{len .CgoFiles}}", "-deps", "./cmd/rankscope") {
		if strings.Contains(path, "go-delve/") && !strings.Contains(path, "/pkg/dwarf") || fields[0] == "false" && fields[1] != "0" {
			t.Errorf("it links %s", path)
		}
	}
}
