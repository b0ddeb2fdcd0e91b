package learn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
)

// gap is something that a table does not give, and why.
type gap struct {
	// loss is one of those that [mpich.LossWithout] names.
	loss string
	// members were not found. Without any, cause says what went wrong.
	members []string
	cause   error
}

func (g gap) String() string {
	if g.cause != nil {
		return fmt.Sprintf("this layout does not give %s: %v", g.loss, g.cause)
	}
	return fmt.Sprintf("this layout does not give %s: %s", g.loss, cannotBeFound(g.members))
}

// cannotBeFound names only the first few members, since the later ones are searched for with their help.
func cannotBeFound(members []string) string {
	const shown = 2
	if len(members) > shown {
		return fmt.Sprintf("%s and %d more members cannot be found", members[0], len(members)-1)
	}
	return strings.Join(members, " and ") + " cannot be found"
}

// notFound records a member without which the table either loses something, or is of no use.
func (l *learner) notFound(member string) {
	loss := mpich.LossWithout(member)
	if loss == "" {
		l.essentials = append(l.essentials, member)
		return
	}
	i := slices.IndexFunc(l.gaps, func(g gap) bool { return g.loss == loss })
	if i < 0 {
		i = len(l.gaps)
		l.gaps = append(l.gaps, gap{loss: loss})
	}
	l.gaps[i].members = append(l.gaps[i].members, member)
}

// lacks reports whether the table has a gap that costs the same as the lack of one of some members.
func (l *learner) lacks(members ...string) bool {
	return slices.ContainsFunc(l.gaps, func(g gap) bool {
		return slices.ContainsFunc(members, func(member string) bool { return g.loss == mpich.LossWithout(member) })
	})
}

// dropUnusable takes out what was found with the help of a member that was not.
func (l *learner) dropUnusable() {
	if l.lacks(l.names.CH4.Type.Name) {
		mpich.ForgetDeviceQueues(l.Entries)
	}
	mpich.DropIncomplete(l.Entries)
}

func (l *learner) giveUpDeviceQueues(cause error) {
	l.gaps = append(l.gaps, gap{loss: mpich.LossWithout(l.names.CH4.Type.Name), cause: cause})
	l.dropUnusable()
}

func (l *learner) giveUpUCX(cause error) {
	l.gaps = append(l.gaps, gap{loss: mpich.LossWithout(l.names.UCXTagBits.Name), cause: cause})
	delete(l.Entries, l.names.UCXTagBits.Name)
	delete(l.Entries, l.names.UCXRankShift.Name)
}

const reportAdvice = "Please report this, with the output of the build's mpichversion"

// warnings says what the table lacks, and what still works.
func (l *learner) warnings() []string {
	if len(l.gaps) == 0 {
		return nil
	}
	var lines []string
	for _, g := range l.gaps {
		lines = append(lines, g.String())
	}
	return append(lines, "the rest of the layout is proved, and will be used. Where `queues` says partial, "+
		"`why` judges from the calls. "+reportAdvice)
}

// errNoLayout is for a build whose communicators or requests cannot be read at all.
func errNoLayout(cause error) error {
	return fmt.Errorf("no layout is saved, because %w. Stacks, each rank's call and the verdict from the calls "+
		"need none, and still work. %s", cause, reportAdvice)
}
