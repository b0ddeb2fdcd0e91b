// Package gdb holds the script that adds rankscope's commands to gdb.
package gdb

import (
	_ "embed"
	"fmt"
	"io"

	"github.com/rankscope/rankscope/internal/host/plugin"
)

//go:embed plugin.py
var source string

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

install("%s")
''', {"__name__": "rankscope"})
end = None
end
`

// Write prints the plugin, which will run program.
func Write(w io.Writer, program string, commands []plugin.Command) error {
	settings, err := plugin.Settings(program, commands)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, scriptFormat, plugin.Standalone(source), settings)
	return err
}
