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

// frame is both a gdb script and a Python one, because gdb picks the language by
// a file's name. Only gdb continues a comment after a backslash. The plugin gets
// globals of its own, since all of gdb's scripts share theirs.
const frame = `# rankscope's plugin for gdb, from "rankscope gdb-init". \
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
	settings, err := json.Marshal(struct {
		Program  []byte    `json:"program"`
		Commands []Command `json:"commands"`
	}{[]byte(program), commands})
	if err == nil {
		// No path or help text can then end a string of either language.
		_, err = fmt.Fprintf(w, frame, plugin, base64.StdEncoding.EncodeToString(settings))
	}
	return err
}
