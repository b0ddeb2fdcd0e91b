// Package gdb holds the script that adds rankscope's commands to gdb.
package gdb

import (
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
)

//go:embed plugin.py
var plugin string

// Command is what gdb must know of a command for its help and completion.
type Command struct {
	Name    string   `json:"name"`
	Help    string   `json:"help"`
	Flags   []string `json:"flags"`
	Formats []string `json:"formats"`
}

// settings is the argument of the plugin's function install.
type settings struct {
	// Program is bytes, because a path need not be UTF-8.
	Program  []byte    `json:"program"`
	Commands []Command `json:"commands"`
}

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
func Write(w io.Writer, program string, commands []Command) error {
	asJSON, err := json.Marshal(settings{Program: []byte(program), Commands: commands})
	if err != nil {
		return err
	}
	// In base64, no path or help text can end a string of either language.
	encoded := base64.StdEncoding.EncodeToString(asJSON)
	_, err = fmt.Fprintf(w, scriptFormat, plugin, encoded)
	return err
}
