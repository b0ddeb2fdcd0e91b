package inspect

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// markLost keeps a list from passing for complete if the look has met memory that was not saved. A reader may have taken that for an absence.
func (l *look) markLost() {
	lost := l.image.Lost()
	mark := func(outcome *snapshot.Outcome, items int) {
		if *outcome = (snapshot.Outcome{State: snapshot.Partial, Reason: lost.Error()}); items == 0 {
			outcome.State = snapshot.NotReadable
		}
	}
	if lost == nil {
		return
	}
	if state := l.result.MPI; state != nil {
		mark(&state.Outcome, len(state.Communicators))
		for i := range state.Communicators {
			comm := &state.Communicators[i]
			for _, queue := range []snapshot.Queue{comm.Sends, comm.Receives, comm.Unexpected} {
				mark(queue.Outcome, len(queue.Items))
			}
		}
	}
	if l.teams != nil {
		mark(&l.result.OpenMP.Outcome, len(l.teams.Threads))
	}
}

// mentions reports whether a program without symbols holds a text that gives a runtime away.
func mentions(module *image.Module, texts ...string) bool {
	file, err := module.File()
	return err == nil && module.IsExecutable() && file.Stripped() && slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(file.Constants(), []byte(text)) })
}

// unseenMPI stands for a library that is there, but in which not even a call can be recognised. It gives nil if there is none.
func (p *Process) unseenMPI() *snapshot.MPI {
	for _, module := range p.image.Modules() {
		state := &snapshot.MPI{Info: mpi.Info{Rank: mpi.Unknown, Size: mpi.Unknown}}
		if module.NameHasPrefix("libmpi.", "libmpich.", "libmpi_abi.", "libmpi_cray") {
			if _, err := module.File(); err != nil {
				state.Outcome = snapshot.Outcome{State: snapshot.NotReadable, Reason: fmt.Sprintf("%s cannot be used: %v", module.Name(), err)}
				return state
			}
		} else if module.IsExecutable() && mentions(module, "MPIR_CVAR_", "OMPI_MCA_") {
			state.Outcome = snapshot.Outcome{State: snapshot.Unsupported, Reason: "its MPI library is linked into a stripped program. Put the separate debug file beside that, or use --exe on a core"}
			return state
		}
	}
	return nil
}

// fileProblems words what is wrong with the process's files. A core from elsewhere can lack a hundred.
func (p *Process) fileProblems() (problems []string) {
	var absent, rebuilt []string
	var cause error
	for _, module := range p.image.Modules() {
		switch err := module.Problem(); {
		case module.Rebuilt():
			rebuilt = append(rebuilt, module.Name())
		case errors.Is(err, fs.ErrNotExist):
			absent, cause = append(absent, module.Path), err
		case err != nil:
			problems = append(problems, fmt.Sprintf("%s cannot be used: %v", module.Path, err))
		case module.IsExecutable() && module.IsBare():
			problems = append(problems, "the program is static and stripped, so no wait in it can be recognised. Put its separate debug file beside it")
		}
	}
	if len(absent) > 0 {
		problems = append(problems, fmt.Sprintf("%s cannot be used: %v", brief.Files(absent), cause))
	}
	if len(rebuilt) > 0 {
		problems = append(problems, brief.Files(rebuilt)+" had to be read from memory, because the file is gone or has changed. Source lines and private names are missing there")
	}
	return problems
}
