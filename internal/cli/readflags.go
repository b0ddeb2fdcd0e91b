package cli

import (
	"os"

	"github.com/spf13/pflag"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/inspect"
)

const defaultSysfs = "/sys"

// readFlags say how each process is read.
type readFlags struct {
	layoutFiles []string
	// lines says which frames get a source line, unless runtimeLines asks for all.
	lines        inspect.Lines
	runtimeLines bool
	// sysfs is empty if the fabric is not read.
	sysfs string
	// question is nil except for `print`.
	question *inspect.Question
	locals   bool
	// onlyStacks says that no queues are needed.
	onlyStacks bool
}

func (r *readFlags) addLayoutFlag(flags *pflag.FlagSet) {
	flags.StringArrayVar(&r.layoutFiles, "layout", nil, "layout `file` to try before any other source")
}

func (r *readFlags) addLinesFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&r.runtimeLines, "runtime-lines", false,
		"also find source lines in system and runtime libraries, which can be slow")
}

// addLocalsFlag takes the start of its help, such as "show".
func (r *readFlags) addLocalsFlag(flags *pflag.FlagSet, verb string) {
	flags.BoolVar(&r.locals, "locals", false, verb+" the variables of the program's own frames, which are your data")
}

func addSysfsFlag(flags *pflag.FlagSet, sysfs *string) {
	flags.StringVar(sysfs, "sysfs", defaultSysfs, "`folder` that stands for /sys, where the fabric's counters are")
}

func (r *readFlags) inspectOptions() (inspect.Options, error) {
	options := inspect.Options{
		LayoutStore:      string(resolve.UserStore()),
		NoBuiltInLayouts: os.Getenv("RANKSCOPE_NO_BUILT_IN_LAYOUTS") != "",
		Lines:            r.lines,
		Sysfs:            r.sysfs,
		Print:            r.question,
		Locals:           r.locals,
		OnlyStacks:       r.onlyStacks,
	}
	if r.runtimeLines {
		options.Lines = inspect.AllLines
	}
	for _, path := range r.layoutFiles {
		tables, err := job.ReadLayoutFile(path)
		if err != nil {
			return inspect.Options{}, err
		}
		options.Layouts = append(options.Layouts, tables...)
	}
	return options, nil
}
