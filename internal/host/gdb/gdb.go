// Package gdb holds the script that adds rankscope's commands to gdb.
package gdb

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"

	"github.com/rankscope/rankscope/internal/host/plugin"
)

//go:embed plugin.py
var source string

// These serve LLVM's OMPD plugin. Each needs those before it.
var (
	//go:embed ompd_answers.py
	ompdAnswers string
	//go:embed ompd_session.py
	ompdSession string
	//go:embed ompd_commands.py
	ompdCommands string
)

// scriptFormat is both a gdb script and a Python one, because gdb picks the language by a file's name.
//
//   - gdb continues the first comment after its backslash. It then runs what lies between "python" and "end".
//   - Python takes the line "python" as part of a string, and the last line as a variable.
//
// The plugin gets globals of its own, since all of gdb's scripts share theirs.
const scriptFormat = `# rankscope's plugin for gdb, from "rankscope gdb-init". \
"""
python
# """
exec(r'''
%s

%s
''', {"__name__": "rankscope"})
end = None
end
`

// Write prints the plugin, which will run program. Given an OMPD library, it also points LLVM's plugin at that.
func Write(w io.Writer, program string, commands []plugin.Command, ompdLibrary string) error {
	settings, err := plugin.Settings(program, commands)
	if err != nil {
		return err
	}
	definitions := plugin.Standalone(source)
	calls := fmt.Sprintf("install(%q)", settings)
	if ompdLibrary != "" {
		// The script is one module, which has these names already.
		ownImports := regexp.MustCompile(`(?m)^from (conversation|plugin|ompd_answers|ompd_session) import .*\n`)
		for _, part := range []string{ompdAnswers, ompdSession, ompdCommands} {
			definitions += "\n\n" + ownImports.ReplaceAllLiteralString(part, "")
		}
		calls += fmt.Sprintf("\ninstall_ompd(%q)", base64.StdEncoding.EncodeToString([]byte(ompdLibrary)))
	}
	_, err = fmt.Fprintf(w, scriptFormat, definitions, calls)
	return err
}
