// Package plugin holds what the Python plugins for gdb and LLDB have in common.
package plugin

import (
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"regexp"
)

//go:embed conversation.py
var conversation string

// Command is what a debugger must know of a command for its help and completion.
type Command struct {
	Name    string   `json:"name"`
	Help    string   `json:"help"`
	Flags   []string `json:"flags"`
	Formats []string `json:"formats"`
}

type settings struct {
	// Program is bytes, because a path need not be UTF-8.
	Program  []byte    `json:"program"`
	Commands []Command `json:"commands"`
}

// Settings gives the argument of a plugin's function install. In base64, no path or help text can end a string.
func Settings(program string, commands []Command) (string, error) {
	asJSON, err := json.Marshal(settings{Program: []byte(program), Commands: commands})
	return base64.StdEncoding.EncodeToString(asJSON), err
}

// Standalone puts conversation.py in place of a plugin's import of it, so that the user has one file.
func Standalone(source string) string {
	importOfConversation := regexp.MustCompile(`(?m)^from conversation import (\([^)]*\)|.*)\n`)
	return importOfConversation.ReplaceAllLiteralString(source, conversation)
}
