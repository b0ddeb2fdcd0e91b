package legalgen

import (
	"embed"
	"io/fs"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"text/template"
)

//go:embed c fragments/*.c.tmpl
var sources embed.FS

// fragment is one template. Its name in the file is "name: need need".
type fragment struct {
	name     string
	needs    []string
	template *template.Template
}

func (f fragment) has(need string) bool { return slices.Contains(f.needs, need) }

// family is the fragments of one file.
type family struct {
	name      string
	fragments []fragment
}

// These three have a fixed place in a stall. All others nest freely.
var (
	frames  = readFamily("frames")
	endings = readFamily("endings")
	holds   = readFamily("holds")
	nesting = readNestingFamilies()
)

const familySuffix = ".c.tmpl"

func readFamily(name string) family {
	file := template.Must(template.ParseFS(sources, "fragments/"+name+familySuffix))
	f := family{name: name}
	for _, defined := range file.Templates() {
		name, needs, isFragment := strings.Cut(defined.Name(), ":")
		if isFragment {
			f.fragments = append(f.fragments, fragment{name: name, needs: strings.Fields(needs), template: defined})
		}
	}
	slices.SortFunc(f.fragments, func(a, b fragment) int { return strings.Compare(a.name, b.name) })
	return f
}

func readNestingFamilies() []family {
	files, _ := fs.Glob(sources, "fragments/*"+familySuffix)
	var families []family
	for _, file := range files {
		name := strings.TrimSuffix(path.Base(file), familySuffix)
		if !slices.Contains([]string{frames.name, endings.name, holds.name}, name) {
			families = append(families, readFamily(name))
		}
	}
	return families
}

// drawFamilies leaves out some. What a program merely imports, such as MPI_Cancel, is a reason for doubt in all
// its stalls, so one that had everything would hide the faults of every other rule.
func drawFamilies(random *rand.Rand) []family {
	var drawn []family
	for _, f := range nesting {
		percent := 60
		switch f.name {
		case "threads", "teams":
			// Without MPI there is little else.
			percent = 100
		case "cancellation":
			percent = 30
		}
		if chance(random, percent) {
			drawn = append(drawn, f)
		}
	}
	return drawn
}

// drawFrom gives each family that fits the same chance. The fragment has no template if none does.
func (g *generator) drawFrom(s scope, families ...family) fragment {
	var choices [][]fragment
	for _, f := range families {
		fitting := slices.DeleteFunc(slices.Clone(f.fragments), func(f fragment) bool { return !g.fits(f, s) })
		if len(fitting) > 0 {
			choices = append(choices, fitting)
		}
	}
	if choices == nil {
		return fragment{}
	}
	return oneOf(g.random, oneOf(g.random, choices...)...)
}
