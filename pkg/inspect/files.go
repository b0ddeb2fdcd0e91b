package inspect

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/internal/proc/image"
)

func cannotBeUsed(files string, cause error) string {
	return fmt.Sprintf("%s cannot be used: %v", files, cause)
}

// fileProblems words what is wrong with a process's files. A core from
// elsewhere can lack a hundred, so those with a like problem share a line.
func fileProblems(img *image.Image) []string {
	var problems, absent, rebuilt []string
	var absenceErr error
	for _, module := range img.Modules() {
		switch err := module.OpenError(); {
		case module.Rebuilt():
			rebuilt = append(rebuilt, module.Name())
		case errors.Is(err, fs.ErrNotExist):
			absent = append(absent, module.Path)
			absenceErr = err
		case err != nil:
			problems = append(problems, cannotBeUsed(module.Path, err))
		case module.IsExecutable() && module.IsStrippedStaticProgram():
			problems = append(problems, "the program is static and stripped, so no wait in it can be recognised. "+
				"Put its separate debug file beside it")
		}
	}
	if len(absent) > 0 {
		problems = append(problems, cannotBeUsed(brief.Files(absent), absenceErr))
	}
	if len(rebuilt) > 0 {
		problems = append(problems, brief.Files(rebuilt)+
			" had to be read from memory, because the file is gone, has changed or does not answer. "+
			"Source lines and private names are missing there")
	}
	return problems
}
