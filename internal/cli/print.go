package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/base/expression"
	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/inspect"
)

func (a *app) printCommand() *cobra.Command {
	sel := newSelection(onePass)
	sel.question = &inspect.Question{}
	sel.onlyStacks = true
	var options view.Options
	command := &cobra.Command{
		Use:   "print EXPR",
		Short: "Show a variable on every rank, with like values folded",
		Long: `Show a variable on every rank, with like values folded and the rarest first. No code of
the program is run. A compiled one needs debug information (-g).

EXPR is a local or an argument of the nearest frame that has the name, or else a global,
a static or a variable of a Fortran module. It may go on with .member, ->member, %member,
[index] or (index), and start with *. ::name means the global.`,
		Example: `  rankscope print step
  rankscope print 'grid->cells[i].mass' cores/
  rankscope print 'u(1,2)' --frame relax --thread all`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.print(ctx, sel, options, args) }),
	}
	a.addTargets(command, sel)
	flags := command.Flags()
	flags.StringVar(&sel.question.Function, "frame", "",
		"look only in the frames of this `function`, and at the globals")
	flags.Var(threadFlag{sel.question}, "thread", "an OpenMP thread's number, a thread's id, or all")
	flags.BoolVarP(&options.All, "all", "a", false, "list every value, and fold no addresses")
	return command
}

func (a *app) print(ctx context.Context, sel *selection, options view.Options, args []string) error {
	if len(args) == 0 {
		return usageErrorf("name the variable to print, as in `rankscope print step`")
	}
	asked := args[0]
	if _, err := expression.Parse(asked); err != nil {
		return job.UsageError{Err: err}
	}
	sel.question.Expression = asked
	s, err := a.readJob(ctx, sel, args[1:])
	if err != nil {
		return err
	}
	a.warnOfProblems(s)
	s = s.United()
	options.Ranks = sel.ranks.set
	options.Colour = takesColour(a.stdout)
	printed := view.FoldPrinted(s, options)
	if a.wantsJSON() {
		err = json.Print(a.stdout, s, asked, options)
	} else {
		err = text.Print(a.stdout, s, asked, printed, options)
	}
	switch {
	case err != nil || !printed.IsNowhere():
		return err
	case len(printed.Places) > 0:
		return fmt.Errorf("no process has %s", asked)
	default:
		return fmt.Errorf("no process has %s. `rankscope stacks --locals` lists the variables of each frame", asked)
	}
}

// threadFlag chooses the threads of a question.
type threadFlag struct{ question *inspect.Question }

func (threadFlag) Type() string { return "thread" }

func (threadFlag) String() string { return "" }

func (f threadFlag) Set(given string) error {
	f.question.Thread = nil
	f.question.AllThreads = given == "all"
	if f.question.AllThreads {
		return nil
	}
	number, err := strconv.Atoi(given)
	if err != nil || number < 0 {
		return errors.New("give a thread's number, its id, or all")
	}
	f.question.Thread = &number
	return nil
}
