// Command manual prints the man page, from the commands' own help.
//
// It does not use cobra/doc, which makes a page for each command and takes their help for Markdown.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rankscope/rankscope/internal/cli"
)

func main() {
	if _, err := os.Stdout.WriteString(manPage(cli.Commands())); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

// page collects the lines of a man page in roff.
type page struct{ strings.Builder }

func (p *page) line(text string) {
	p.WriteString(text)
	p.WriteByte('\n')
}

func manPage(root *cobra.Command) string {
	var p page
	p.line(fmt.Sprintf(`.TH RANKSCOPE 1 "" "rankscope %s"`, root.Version))
	p.line(".SH NAME")
	p.line(`rankscope \- ` + strings.ToLower(root.Short))
	p.line(".SH SYNOPSIS")
	p.line(".B rankscope")
	p.line(".I COMMAND")
	p.line(`[\fIFLAG\fR...] [\fITARGET\fR...]`)
	p.line(".SH DESCRIPTION")
	p.line(escape(root.Long))
	root.PersistentFlags().VisitAll(p.flag)
	p.line(".SH COMMANDS")
	p.commandsBelow(root)
	p.line(".SH SEE ALSO")
	p.line("The manual in /usr/share/doc/rankscope.")
	return p.String()
}

// commandsBelow gives a subsection to each command that does work itself.
func (p *page) commandsBelow(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		if command.Hidden {
			continue
		}
		if command.HasSubCommands() {
			p.commandsBelow(command)
		} else {
			p.command(command)
		}
	}
}

func (p *page) command(command *cobra.Command) {
	// The section DESCRIPTION has said what a target is.
	description := strings.TrimSuffix(command.Long, "\n\n"+cli.TargetHelp)
	if description == "" {
		description = command.Short + "."
	}
	p.line(".SS")
	p.line(escape(command.Parent().CommandPath() + " " + command.Use))
	p.line(escape(description))
	command.LocalFlags().VisitAll(p.flag)
	if command.Example != "" {
		// Between .nf and .fi, lines stay as they are.
		p.line(".PP")
		p.line(".nf")
		p.line(escape(command.Example))
		p.line(".fi")
	}
}

func (p *page) flag(flag *pflag.Flag) {
	placeholder, usage := pflag.UnquoteUsage(flag)
	names := "--" + flag.Name
	if flag.Shorthand != "" {
		names = "-" + flag.Shorthand + ", " + names
	}
	if hasDefault(flag) {
		usage += " (default " + flag.DefValue + ")"
	}
	p.line(".TP")
	p.line(fmt.Sprintf(`\fB%s\fR \fI%s\fR`, escape(names), escape(placeholder)))
	p.line(escape(usage))
}

// hasDefault is false for the zero value of each type of flag that the commands have.
func hasDefault(flag *pflag.Flag) bool {
	switch flag.DefValue {
	case "", "false", "[]", "0s":
		return false
	default:
		return true
	}
}

// escape makes roff print text as it is. An empty line becomes a new paragraph.
func escape(text string) string {
	// A line that starts with this character of no width cannot be taken for a request.
	const lineStart = `\&`
	replacer := strings.NewReplacer(
		`\`, `\e`,
		"-", `\-`,
		"'", `\(aq`,
		"`", `\(ga`,
		"\n\n", "\n.PP\n"+lineStart,
		"\n", "\n"+lineStart,
	)
	return lineStart + replacer.Replace(text)
}
