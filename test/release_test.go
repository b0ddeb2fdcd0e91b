package test

import (
	"bytes"
	"debug/elf"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/layout"
)

// explainsAHang runs an installed binary far from the checkout.
func explainsAHang(t *testing.T, installed string) {
	job := cases.Find(t, "recv_ring").StartOn(t, testjob.Debian())
	contains(t, shell(t, "/", `"$1" version`, installed), "rankscope 0.1.0", ", snapshot format 2\n")
	explained := shell(t, "/", `"$1" why "$2" || echo "status $?"`, installed, job.Target())
	contains(t, explained, "DEADLOCK  4 ranks", "recv_ring.c:", "status 3")
}

func TestTheDebianPackageExplainsAHang(t *testing.T) {
	testjob.Need(t, "make", "dpkg-deb", "man", "bash")
	dir := t.TempDir()
	shell(t, testjob.Source(".."), `make -s dist DIST="$1" SYSTEMS=linux/amd64`, dir)
	shell(t, dir, `
		sha256sum -c SHA256SUMS
		dpkg-deb -x *.deb root
		tar xzf *.tar.gz
		diff -r root/usr rankscope-*-amd64`)
	usr := dir + "/root/usr"
	file, err := elf.Open(usr + "/bin/rankscope")
	must(t, err)
	needsLoader := slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	same(t, "whether it needs a loader", false, needsLoader)
	must(t, file.Close())
	explainsAHang(t, usr+"/bin/rankscope")

	debugger := testjob.Compile(t, "ompd/signals.c")
	for library, function := range functionsOfLibraries() {
		loaded := run(t, debugger, usr+"/lib/librankscope_"+library+".so", function, "handler")
		same(t, library, "all arrived\n", loaded.stdout)
	}
	contains(t, readFile(t, usr+"/include/rankscope_ompd.h"), "ompd_process_initialize")

	page := run(t, "man", "--warnings", "-l", usr+"/share/man/man1/rankscope.1.gz")
	contains(t, page.stdout, "rankscope why [TARGET...]", "rankscope trace convert", "--sysroot")
	same(t, "man's warnings", "", page.stderr)
	shell(t, usr, `bash -n share/bash-completion/completions/rankscope`)
	contains(t, shell(t, usr, `ls share/zsh/* share/fish/*`), "_rankscope", "rankscope.fish")
	contains(t, shell(t, usr, `bin/rankscope __complete wh`), "why")
}

// The other modules come from the cache that the tests were built from, so nothing is fetched.
func TestGoInstallFromAGitURLExplainsAHang(t *testing.T) {
	testjob.OnlyExhaustive(t)
	testjob.Need(t, "git")
	dir := t.TempDir()
	shell(t, testjob.Source(".."), `
		git ls-files -coz --exclude-standard | xargs -0 cp --parents -t "$1"
		go mod download
		cd "$1"
		git init -q
		git add .
		git -c user.name=test -c user.email=test@localhost commit -qm test

		export GOPROXY="file://$(go env GOMODCACHE)/cache/download" GOSUMDB=off
		export GOPRIVATE=github.com/rankscope GONOPROXY=github.com/rankscope
		export GOMODCACHE="$1/cache" GOBIN="$1/installed" GOFLAGS='-modcacherw -trimpath' CGO_ENABLED=0
		export GIT_CONFIG_COUNT=1 GIT_ALLOW_PROTOCOL=file
		export GIT_CONFIG_KEY_0="url.file://$1.insteadOf" GIT_CONFIG_VALUE_0=https://github.com/rankscope/rankscope
		cd /
		go install github.com/rankscope/rankscope/cmd/rankscope@latest`, dir)
	explainsAHang(t, dir+"/installed/rankscope")
}

// lost names what an older document has and a newer one does not. Keys may be added, and sentences reworded.
func lost(before, now string) []string {
	sentences := []string{".summary", ".advice", ".evidence", ".doing", ".description"}
	var list []string
	for _, d := range differences("", []byte(before), []byte(now)) {
		isReworded := d.now != nil && slices.Contains(sentences, path.Ext(d.path))
		if !isReworded {
			list = append(list, d.String())
		}
	}
	return list
}

// The files of testdata/format1 must never change.
func TestASnapshotOfFormat1OpensWholeAndConverts(t *testing.T) {
	released := testjob.Source("format1/hybrid.snapshot")
	converted := capture(t, released)
	firstLine, _, _ := strings.Cut(readFile(t, converted), "\n")
	same(t, "the first line after conversion", "rankscope snapshot 2", firstLine)
	for _, command := range []string{"why", "queues", "threads", "stacks", "fabric"} {
		before := readFile(t, testjob.Source("format1/"+command+".json"))
		for _, file := range []string{released, converted} {
			differences := lost(before, rankscope(t, command, file, "--format", "json").stdout)
			same(t, command, nil, without(differences, ".culprit_threads was"))
		}
	}
	// The release also blamed the threads that queue for the critical section, and not only its holders.
	for _, file := range []string{released, converted} {
		type thread struct {
			ID int `json:"os_tid"`
		}
		document, _ := ask[struct {
			Culprits []thread `json:"culprit_threads"`
		}](t, "why", file)
		same(t, "culprit threads", []thread{{ID: 6351}, {ID: 6352}}, document.Culprits)
	}
}

func TestALayoutFileOfFormat1OpensWhole(t *testing.T) {
	released := testjob.Source("format1/openmpi.layout.json")
	tables, err := layout.Read(strings.NewReader(readFile(t, released)))
	must(t, err)
	var again bytes.Buffer
	must(t, layout.Write(&again, tables))
	same(t, "what is lost", nil, lost(readFile(t, released), again.String()))

	job := testjob.Debian().Run(t, ringSource, 2)
	shown := shownLayout(t, "openmpi", job.Target(), "--layout", released)
	same(t, "source", layout.FromFile, shown.Entries[peerField].Source)
}
