package legalgen

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

var mainTemplate = template.Must(template.ParseFS(sources, "c/main.c.tmpl"))

// Sources returns the text of each file of the program, by name.
func (p *Program) Sources() (map[string]string, error) {
	files := gateSources()
	for where, m := range p.modules {
		if !m.isEmpty() {
			files[where.String()+".c"] = "#include \"legal.h\"\n" + m.text.String()
		}
	}
	for _, c := range p.neededCompanions() {
		text, _ := sources.ReadFile("c/" + c.source)
		files[c.source] = string(text)
	}
	var main strings.Builder
	err := mainTemplate.Execute(&main, struct {
		start
		Stalls []Stall
	}{p.start, p.Stalls})
	files[executable.String()+".c"] += main.String()
	return files, err
}

// Build writes the sources and a script build.sh into a folder, and runs that.
func (p *Program) Build(t testing.TB, dir string) {
	t.Helper()
	files, err := p.Sources()
	check(t, err)
	files["build.sh"] = p.buildScript(t)
	writeFiles(t, dir, files)
	run(t, dir, "sh", "-e", "build.sh")
}

func (p *Program) buildScript(t testing.TB) string {
	compiler := p.compiler(t)
	var lines []string
	compile := func(where place, flags ...string) {
		m := p.modules[where]
		words := slices.Concat(compiler, m.flags, []string{"-o", m.file, where.String() + ".c"}, flags)
		lines = append(lines, strings.Join(words, " ")+"\n")
	}
	linked := []string{"-Wl,--no-as-needed,-rpath,'$ORIGIN'", "-L."}
	for _, c := range p.neededCompanions() {
		testjob.Need(t, c.compiler)
		lines = append(lines, fmt.Sprintf("%s -O1 -pthread -shared -fPIC -o %s %s\n", c.compiler, c.file, c.source))
		linked = append(linked, "-l:"+c.file)
	}
	if !p.modules[library].isEmpty() {
		compile(library, "-shared", "-fPIC")
		linked = append(linked, "-l:"+p.modules[library].file)
	}
	if !p.modules[preloaded].isEmpty() {
		compile(preloaded, "-shared", "-fPIC")
		linked = append(linked, "-rdynamic")
	}
	compile(executable, linked...)
	return strings.Join(lines, "")
}

// compiler is the start of a shell command.
func (p *Program) compiler(t testing.TB) []string {
	plain := "gcc"
	flags := []string{"-pthread", "-Werror=implicit-function-declaration"}
	if p.Platform.hasOpenMP() {
		plain = p.Platform.OpenMP.Compiler
		flags = append(flags, p.Platform.OpenMP.Flags(t)...)
	}
	testjob.Need(t, plain)
	if !p.Platform.hasMPI() {
		return append([]string{plain}, flags...)
	}
	mpi := p.Platform.MPI
	flags = append(flags, "-DWITH_MPI", "-Wl,-rpath,"+filepath.Join(mpi.Prefix, "lib"))
	if mpi.Intel {
		// The library comes before the sources.
		return slices.Concat([]string{plain, "-Wl,--no-as-needed"}, mpi.IntelFlags(t), flags)
	}
	return append([]string{"OMPI_CC=" + plain, "MPICH_CC=" + plain, mpi.Tool(t, "mpicc")}, flags...)
}

// Start runs the program that was built in a folder.
func (p *Program) Start(t testing.TB, dir string, gates Gates) *testjob.Job {
	t.Helper()
	command := []string{filepath.Join(dir, p.modules[executable].file), gates.dir}
	if !p.modules[preloaded].isEmpty() {
		preload := "LD_PRELOAD=" + filepath.Join(dir, p.modules[preloaded].file)
		command = append([]string{"env", preload}, command...)
	}
	env := p.Env
	if p.Platform.hasMPI() {
		command, env = p.Platform.MPI.Command(t, testjob.Launch{Ranks: p.Ranks, Command: command, Env: env})
	}
	if p.Platform.Throttled {
		const throttle = `tc qdisc add dev lo root tbf rate 20mbit burst 70000 limit 10000000; exec "$@"`
		command = append([]string{testjob.Source("network/private-nodes"), "sh", "-ec", throttle, "sh"}, command...)
	}
	return testjob.Start(t, env, command...)
}

// Setup says in one line how the program starts and is built.
func (p *Program) Setup() string {
	text := fmt.Sprintf("%d ranks, %+v, %v", p.Ranks, p.start, p.Env)
	for _, where := range []place{executable, library, preloaded} {
		if m := p.modules[where]; !m.isEmpty() {
			text += fmt.Sprintf(", %s %v", m.file, m.flags)
		}
	}
	return text
}

func writeFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

func run(t testing.TB, dir string, words ...string) string {
	t.Helper()
	command := exec.Command(words[0], words[1:]...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return string(output)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
