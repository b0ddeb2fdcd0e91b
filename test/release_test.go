package test

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/layout"
)

// explainsAHang runs an installed binary far from the checkout.
func explainsAHang(t *testing.T, installed string) {
	job := testjob.Debian().Run(t, ringSource, 2)
	awaitVerdict(t, ringOf(2), job.Target())
	contains(t, shell(t, "/", `"$1" version; "$1" why "$2" || echo "status $?"`, installed, job.Target()), "rankscope 0.1.0", ", snapshot format 1\n", "DEADLOCK  2 ranks", "recv_ring.c:", "status 3")
}

func TestTheDebianPackageExplainsAHang(t *testing.T) {
	testjob.Need(t, "make", "dpkg-deb", "man", "bash")
	dir := t.TempDir()
	shell(t, testjob.Source(".."), `make -s dist DIST="$1" SYSTEMS=linux/amd64`, dir)
	shell(t, dir, `sha256sum -c SHA256SUMS; dpkg-deb -x *.deb root; tar xzf *.tar.gz; diff -r root/usr rankscope-*-amd64`)
	file, err := elf.Open(dir + "/root/usr/bin/rankscope")
	must(t, err)
	same(t, "whether it needs a loader", false, slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }))
	must(t, file.Close())
	explainsAHang(t, dir+"/root/usr/bin/rankscope")
	page := execute(t, exec.Command("man", "--warnings", "-l", dir+"/root/usr/share/man/man1/rankscope.1.gz"))
	contains(t, page.stdout, "rankscope why [TARGET...]", "rankscope trace convert", "--sysroot")
	same(t, "man's warnings", "", page.stderr)
	contains(t, shell(t, dir+"/root/usr/share", `bash -n bash-completion/completions/rankscope; ls zsh/* fish/*; ../bin/rankscope __complete wh`), "_rankscope", "rankscope.fish", "why")
}

func TestGoInstallFromAGitURLExplainsAHang(t *testing.T) {
	if !testjob.Exhaustive() {
		return
	}
	testjob.Need(t, "git")
	dir := t.TempDir()
	// The other modules come from the cache that the tests were built from, so nothing is fetched.
	shell(t, testjob.Source(".."), `git ls-files -coz --exclude-standard | xargs -0 cp --parents -t "$1"
		go mod download; cd "$1"; git init -q; git add .; git -c user.name=test -c user.email=test@localhost commit -qm test
		export GOPROXY="file://$(go env GOMODCACHE)/cache/download" GOPRIVATE=github.com/rankscope GONOPROXY=github.com/rankscope GOSUMDB=off GOMODCACHE="$1/cache" GOBIN="$1/installed" GOFLAGS='-modcacherw -trimpath'
		export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$1.insteadOf" GIT_CONFIG_VALUE_0=https://github.com/rankscope/rankscope GIT_ALLOW_PROTOCOL=file
		cd /; go install github.com/rankscope/rankscope/cmd/rankscope@latest`, dir)
	explainsAHang(t, dir+"/installed/rankscope")
}

// lacks names what an older document has and a newer one does not. Keys may be added, and sentences reworded.
func lacks(path string, old, now json.RawMessage) (lost []string) {
	var oldKeys, keys map[string]json.RawMessage
	var oldItems, items []json.RawMessage
	switch {
	case json.Unmarshal(old, &oldKeys) == nil && oldKeys != nil && json.Unmarshal(now, &keys) == nil:
		for key, value := range oldKeys {
			if !slices.Contains([]string{"summary", "advice", "evidence", "doing", "description"}, key) || keys[key] == nil {
				lost = append(lost, lacks(path+"."+key, value, keys[key])...)
			}
		}
	case json.Unmarshal(old, &oldItems) == nil && oldItems != nil && json.Unmarshal(now, &items) == nil && len(items) == len(oldItems):
		for i := range items {
			lost = append(lost, lacks(fmt.Sprint(path, "[", i, "]"), oldItems[i], items[i])...)
		}
	case !bytes.Equal(old, now):
		lost = append(lost, fmt.Sprintf("%s was %.80s and is %.80s", path, old, now))
	}
	return lost
}

// The files of testdata/format1 must never change.
func TestFilesOfFormat1OpenWhole(t *testing.T) {
	for _, command := range []string{"why", "queues", "threads", "stacks", "fabric"} {
		old, err := os.ReadFile(testjob.Source("format1/" + command + ".json"))
		must(t, err)
		same(t, command, nil, lacks("", old, []byte(rankscope(t, command, testjob.Source("format1/hybrid.snapshot"), "--format", "json").stdout)))
	}
	path := testjob.Source("format1/openmpi.layout.json")
	old, err := os.ReadFile(path)
	must(t, err)
	tables, err := layout.Read(bytes.NewReader(old))
	must(t, err)
	var again bytes.Buffer
	must(t, layout.Write(&again, tables))
	same(t, "the layout file", nil, lacks("", old, again.Bytes()))
	job := testjob.Debian().Run(t, ringSource, 2)
	r := rankscope(t, "layout", "show", job.Target(), "--layout", path, "--format", "json")
	contains(t, r.stdout, `"source": "file"`)
	same(t, "warnings", "", r.stderr)
}

func manualPages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(testjob.Source("../docs/*.md"))
	pages := map[string]string{}
	for _, path := range append(paths, testjob.Source("../README.md")) {
		text, err := os.ReadFile(path)
		must(t, err)
		pages[path] = string(text)
	}
	return pages
}

// Each page starts in a folder with the cores and a snapshot of a real hang, whose launcher stands for the pid 41877.
func TestTheCommandsInTheDocsRun(t *testing.T) {
	build, fixtures := testjob.Debian(), t.TempDir()
	program := build.Compile(t, ringSource)
	cores := hungCores(t, build, 2, program)
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{program}})
	awaitVerdict(t, ringOf(2), job.Target())
	shell(t, fixtures, `mkdir bin libs root parts; ln -s "$1" bin/rankscope; ln -s "$2" cores; ln -s "$3" examples; cp "$4" solver; bin/rankscope capture "$5" -o hang.snapshot; cp hang.snapshot parts`,
		binary(t, "cmd/rankscope"), cores, testjob.Source("../examples"), program, job.Target())
	shown, ran := regexp.MustCompile(`(?m)^(?:    |\$ )((?:bin/)?rankscope .*?)(?: +#.*)?$`), 0
	for path, text := range manualPages(t) {
		dir := t.TempDir()
		shell(t, dir, `cp -a "$1"/. .`, fixtures)
		for _, match := range shown.FindAllStringSubmatch(text, -1) {
			line := strings.ReplaceAll(match[1], "41877", job.Target())
			// What needs a cluster or a job of its own has its own tests. Here only its flags are checked.
			if command, _, launches := strings.Cut(line, " -- "); launches || regexp.MustCompile(`--slurm|--host|layout (learn|generate)`).MatchString(line) {
				line = regexp.MustCompile(`\[(-[^]]*)\]`).ReplaceAllString(command, "$1") + " --help"
			}
			command := exec.Command("bash", "-c", `PATH=$PWD/bin:$PATH; `+line)
			command.Dir = dir
			if r := execute(t, command); r.status != 0 && r.status != 3 {
				t.Errorf("%s: `%s` gave status %d:\n%s", filepath.Base(path), line, r.status, r.stderr)
			}
			ran++
		}
	}
	if ran < 15 {
		t.Errorf("only %d commands were found", ran)
	}
}

func TestTheDocsLinksAndMessagesExist(t *testing.T) {
	source := shell(t, testjob.Source(".."), `find cmd internal pkg -name '*.go' ! -name '*_test.go' -exec cat {} +`)
	for path, text := range manualPages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)(?:#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", filepath.Base(path), err)
			}
		}
		if filepath.Base(path) != "troubleshooting.md" {
			continue
		}
		for _, row := range regexp.MustCompile(`(?m)^\| “(.*?)” \|`).FindAllStringSubmatch(text, -1) {
			for part := range strings.SplitSeq(strings.NewReplacer("”, “", "…").Replace(row[1]), "…") {
				if !strings.Contains(source, strings.TrimSpace(part)) {
					t.Errorf("no message says %q", part)
				}
			}
		}
	}
}
