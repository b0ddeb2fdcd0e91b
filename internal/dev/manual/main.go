// Command manual prints the man page, from the commands' own help.
package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rankscope/rankscope/internal/cli"
)

// roff keeps any text from being taken for a request.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n\n", "\n.PP\n\\&", "\n", "\n\\&").Replace(text)
}

func printFlags(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		names := "--" + flag.Name
		if flag.Shorthand != "" {
			names = "-" + flag.Shorthand + ", " + names
		}
		if !strings.Contains(" false [] 0s ", " "+flag.DefValue+" ") && flag.DefValue != "" {
			usage += " (default " + flag.DefValue + ")"
		}
		fmt.Printf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(names), roff(value), roff(usage))
	})
}

func printCommands(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		if command.Hidden {
			continue
		} else if command.HasSubCommands() {
			printCommands(command)
			continue
		}
		// The description has said what a target is.
		text, _, _ := strings.Cut(command.Long, "\n\nA TARGET is")
		if text == "" {
			text = command.Short + "."
		}
		fmt.Printf(".SS\n%s\n%s\n", roff(parent.CommandPath()+" "+command.Use), roff(text))
		if printFlags(command.LocalFlags()); command.Example != "" {
			fmt.Printf(".PP\n.nf\n%s\n.fi\n", roff(command.Example))
		}
	}
}

func main() {
	root := cli.Commands()
	fmt.Printf(".TH RANKSCOPE 1 \"\" \"rankscope %s\"\n.SH NAME\nrankscope \\- %s\n", root.Version, strings.ToLower(root.Short))
	fmt.Printf(".SH SYNOPSIS\n.B rankscope\n.I COMMAND\n[\\fIFLAG\\fR...] [\\fITARGET\\fR...]\n.SH DESCRIPTION\n%s\n", roff(root.Long))
	printFlags(root.PersistentFlags())
	fmt.Println(".SH COMMANDS")
	printCommands(root)
	fmt.Println(".SH SEE ALSO\nThe manual in /usr/share/doc/rankscope.")
}
