// Package lldb holds the module that adds rankscope's commands to LLDB.
package lldb

import (
	_ "embed"
	"fmt"
	"io"

	"github.com/rankscope/rankscope/internal/host/plugin"
)

//go:embed lldb_plugin.py
var source string

// LLDB calls the function when it imports the module.
const moduleFormat = `# rankscope's plugin for LLDB, from "rankscope lldb-init".
# Load it with "command script import FILE.py".
%s

def __lldb_init_module(debugger, _globals):
    install(debugger, "%s")
`

// Write prints the plugin, which will run program.
func Write(w io.Writer, program string, commands []plugin.Command) error {
	settings, err := plugin.Settings(program, commands)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, moduleFormat, plugin.Standalone(source), settings)
	return err
}
