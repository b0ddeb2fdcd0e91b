package usersite

import (
	"path"
	"slices"
	"strings"
)

// standing rises with the evidence that a frame is the user's.
type standing int

const (
	nobodys standing = iota
	// obscure is a library's code that has no name, or only serves an interpreter.
	obscure
	// foreign is a library's code.
	foreign
	// nearby is a library that is not installed, and has no lines.
	nearby
	// ofProgram is in what the user has started: an executable without lines, or an installed package.
	ofProgram
	// ownSource is a line of a source file that belongs to no installation.
	ownSource
)

// program is what a stack shows of the user's program.
type program struct {
	// anchors are paths that are taken to lie in the user's project.
	anchors []string
	// firstScript is the index of the frame at which the program's scripts start, or None.
	firstScript int
	// installedPackage is the folder of that frame's package, if it is installed.
	installedPackage string
	// body is the library that holds the whole program, if the executable only starts it.
	body string
}

func standingsOf(frames []Frame, executable string) []standing {
	p := program{firstScript: firstScript(frames), body: bodyOfLauncher(frames)}
	start := executable
	if p.firstScript != None {
		start = frames[p.firstScript].File
		p.installedPackage = packageOf(start)
	}
	p.anchors = append(ownUnits(frames), start)

	standings := make([]standing, len(frames))
	for i := range frames {
		if frames[i].Kind == Script {
			standings[i] = p.standingOfScript(frames[i], i)
		} else {
			standings[i] = p.standingOfCode(frames[i])
		}
	}
	return standings
}

func (p *program) standingOfScript(frame Frame, index int) standing {
	switch {
	case index == p.firstScript && p.installedPackage == "":
		return ownSource
	case p.installedPackage != "" && packageOf(frame.File) == p.installedPackage:
		return ofProgram
	case index > p.firstScript, IsInstalledScript(frame.File), isWithoutFile(frame.File):
		return foreign
	default:
		return ownSource
	}
}

func (p *program) standingOfCode(frame Frame) standing {
	hasLine := frame.File != "" && frame.Line != 0
	switch {
	case frame.Kind == Runtime, frame.Kind == System:
		return nobodys
	case frame.Kind == BindingScript:
		return foreign
	case frame.Kind == Binding && servesInterpreter(frame):
		return obscure
	case frame.Kind == Interpreter:
		return standingOfInterpreter(frame)
	case frame.Module == p.body && frame.Function != "":
		return ofProgram
	case frame.Kind == Executable && p.body != "", isGenerated(frame), hasLine && p.isForeignSource(frame):
		return foreign
	case frame.Kind == Executable && hasLine:
		return ownSource
	case frame.Kind == Executable:
		return ofProgram
	case frame.Function == "":
		return obscure
	case p.isInstalledLibrary(frame.Module):
		return foreign
	case hasLine:
		return ownSource
	default:
		return nearby
	}
}

// standingOfInterpreter lets its outer functions stand for a script that has ended, or cannot be read.
func standingOfInterpreter(frame Frame) standing {
	switch frame.Function {
	case "":
		return obscure
	case "Py_FinalizeEx", "Py_Exit", "Py_RunMain":
		return ofProgram
	default:
		return foreign
	}
}

// isForeignSource recognises a library's code that was compiled or linked into another's file.
func (p *program) isForeignSource(frame Frame) bool {
	if isVendored(frame.File) {
		return !slices.ContainsFunc(p.anchors, isVendored)
	}
	prefix, isHeader := prefixOfHeader(frame.File)
	return isHeader && !p.isProject(prefix)
}

func (p *program) isInstalledLibrary(module string) bool {
	if IsInstalledScript(module) || isOfPackageManager(module) {
		return true
	}
	prefix, inLibraryFolder := prefixOfLibrary(module)
	return inLibraryFolder && !p.isProject(prefix)
}

// isProject tells the user's own tree, with its folders lib and include, from the prefix of an installation.
func (p *program) isProject(folder string) bool {
	if isSystemPrefix(folder) || isOfPackageManager(folder+"/") || IsInstalledScript(folder+"/") {
		return false
	}
	return slices.ContainsFunc(p.anchors, func(anchor string) bool { return strings.HasPrefix(anchor, folder+"/") })
}

// ownUnits gives the outermost source file of the executable that is no header, which is usually that of main.
func ownUnits(frames []Frame) []string {
	for _, frame := range slices.Backward(frames) {
		_, isHeader := prefixOfHeader(frame.File)
		if frame.Kind == Executable && frame.File != "" && !isHeader {
			return []string{frame.File}
		}
	}
	return nil
}

// firstScript finds the outermost frame of a script that does more than start another.
func firstScript(frames []Frame) int {
	for i, frame := range slices.Backward(frames) {
		if frame.Kind != Script || isOfStandardLibrary(frame.File) {
			continue
		}
		if i == 0 || !isEntryPoint(frame.File, frames[i-1].File) {
			return i
		}
	}
	return None
}

// bodyOfLauncher recognises an executable that is only a main around a library of its own installation, as that of
// LAMMPS is. It gives that library, or else nothing.
func bodyOfLauncher(frames []Frame) string {
	const leastRatio = 100
	isExecutable := func(frame Frame) bool { return frame.Kind == Executable }
	i := slices.IndexFunc(frames, isExecutable)
	if i < 1 || slices.ContainsFunc(frames[i+1:], isExecutable) {
		return ""
	}
	launcher, body := frames[i], frames[i-1]
	isBuiltByUser := launcher.File != "" && !isOfPackageManager(launcher.Module)
	isThin := launcher.CodeSize*leastRatio < body.CodeSize
	if isBuiltByUser || !isThin || body.Kind != Library || !areInstalledTogether(launcher.Module, body.Module) {
		return ""
	}
	return body.Module
}

func areInstalledTogether(executable, library string) bool {
	folder := path.Dir(executable)
	prefix, inLibraryFolder := prefixOfLibrary(library)
	if inLibraryFolder && path.Base(folder) == "bin" {
		return path.Dir(folder) == prefix
	}
	return folder == path.Dir(library)
}
