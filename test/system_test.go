package test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// sleepersDocument has the keys of `why` that tell of system calls.
type sleepersDocument struct {
	Processes []struct {
		Threads []sleeper `json:"threads"`
	} `json:"processes"`
}

type sleeper struct {
	Site       cases.Site `json:"site"`
	State      string     `json:"state"`
	Doing      string     `json:"doing"`
	SystemCall struct {
		Objects []sleptOn `json:"objects"`
	} `json:"system_call"`
}

type sleptOn struct {
	PeersComplete bool `json:"peers_complete"`
}

func (s sleeper) knowsAllPeers() bool {
	objects := s.SystemCall.Objects
	return len(objects) > 0 && !slices.ContainsFunc(objects, func(o sleptOn) bool { return !o.PeersComplete })
}

// way is what is to be said of the thread in one function of sleepers.c. In the words, 'name' stands for a process,
// ANY for any, ./ for the job's folder, MOUNT for that folder's, and # for a number.
type way struct {
	function string
	live     string
	allPeers bool
	inCore   string
}

func ways() []way {
	const onDescriptor = " on descriptor #"
	const lockInCore = " for a lock on descriptor #"
	return []way{
		{"read_pipe", "in read on a pipe from 'writer'", true, "in read" + onDescriptor},
		{"read_own_pipe", "in readv on a pipe whose other end only this process has", true, "in readv" + onDescriptor},
		{"write_much", "in write on a pipe to 'reader'", true, ""},
		{"send_file", "in sendfile on ./data MOUNT, and a pipe to 'reader'", false, ""},
		{
			"open_fifo", "in open on the FIFO ./folder/fifo MOUNT, which no process has opened for reading", false,
			"in open on fifo",
		},
		{"read_fifo", "in read on the FIFO ./fed MOUNT, open for writing in 'feeder'", false, ""},
		{"read_terminal", "in read on the terminal /dev/pts/#", false, ""},
		{
			"poll_pipes", "in poll on a pipe from 'one', or a pipe from 'two'", true,
			"in poll on descriptor #, or descriptor #",
		},
		{
			"select_timed", "in select on a pipe from 'writer', with a time limit", true,
			"in select on descriptor #, with a time limit",
		},
		{"epoll_set", "in epoll_wait on a pipe from 'writer', or the eventfd at descriptor #", false, ""},
		{"receive_tcp", "in recv on a TCP socket to 'server' at 127.0.0.1:#", true, "in recv" + onDescriptor},
		{"receive_timed", "in recv on a TCP socket to 'server' at 127.0.0.1:#, with a time limit", true, ""},
		{"receive_udp", "in recv on a UDP socket at 127.0.0.1:#", false, ""},
		{"accept_tcp", "in accept on a TCP socket that listens at 127.0.0.1:#", false, ""},
		{
			"connected", "in connect on a TCP socket to 'deaf' at 127.0.0.1:#", false,
			"in connect on a socket to 127.0.0.1:#",
		},
		{"receive_unix", "in read on the Unix socket service to 'server'", true, ""},
		{"send_much", "in send on a Unix socket to 'reader'", true, ""},
		{"flock_passed_on", "in flock for a lock on ./passed MOUNT, held by 'heir'", true, "in flock" + lockInCore},
		{"flock_own", "in flock for a lock on ./own MOUNT, held by this process itself", true, ""},
		{"lock_middle", "in fcntl for a lock on ./ranges MOUNT, held by 'middle'", true, "in fcntl" + lockInCore},
		{"lock_open_file", "in fcntl for a lock on ./shared MOUNT, held by 'one' and 'two'", true, ""},
		{"wait_for_one", "in waitpid for its child 'awaited'", true, "in waitpid for its child pid #"},
		{
			"wait_for_any", "in waitid for one of its children ANY, ANY and # more", true,
			"in waitid for a child",
		},
		{"poll_child", "in poll for its child 'watched'", true, ""},
		{"wait_for_signal", "sleeping in pause until a signal comes", false, "sleeping in pause until a signal comes"},
		{"lower_semaphore", "in semop on the System V semaphore set #", false, ""},
		{"receive_system_v", "in msgrcv on the message queue #", false, "in msgrcv on the message queue #"},
		{"receive_posix", "in mq_timedreceive on the message queue /orders", false, ""},
	}
}

func patternOfWords(words, folder string) *regexp.Regexp {
	pattern := regexp.MustCompile(`'(\w+)'`).ReplaceAllString(regexp.QuoteMeta(words), "`$1` \\(pid #\\)")
	replacer := strings.NewReplacer(
		`\./`, regexp.QuoteMeta(folder)+"/",
		"MOUNT", `\(\S+ at /\S*\)`,
		"ANY", `\S+ \(pid \d+\)`,
		"#", `\d+`,
	)
	return regexp.MustCompile("^" + replacer.Replace(pattern) + "$")
}

// sleeperIn finds the thread whose line lies in a function.
func (d sleepersDocument) sleeperIn(t *testing.T, function string) sleeper {
	t.Helper()
	threads := d.Processes[0].Threads
	i := slices.IndexFunc(threads, func(s sleeper) bool { return s.Site.Function == function })
	if i < 0 {
		t.Fatalf("no thread is in %s: %+v", function, threads)
	}
	return threads[i]
}

func (d sleepersDocument) expectDoing(t *testing.T, function, words, folder string) {
	t.Helper()
	thread := d.sleeperIn(t, function)
	if thread.State != "free" {
		// The words of a blocked thread complete "waits for".
		parts := regexp.MustCompile(`^in (\w+) (?:on|for) (.*?)(, with a time limit)?$`)
		words = parts.ReplaceAllString(words, "$2, in $1$3")
	}
	if pattern := patternOfWords(words, folder); !pattern.MatchString(thread.Doing) {
		t.Errorf("%s: %q does not match %v", function, thread.Doing, pattern)
	}
}

func (d sleepersDocument) expectLiveWays(t *testing.T, folder string) {
	t.Helper()
	for _, way := range ways() {
		d.expectDoing(t, way.function, way.live, folder)
		knowsAll := d.sleeperIn(t, way.function).knowsAllPeers()
		same(t, "whether all peers of "+way.function+" are known", way.allPeers, knowsAll)
	}
}

// startSleepers gives the program a namespace for its semaphores and queues, so that they end with it.
func startSleepers(t *testing.T, namespaces string, command ...string) *testjob.Job {
	testjob.Need(t, "unshare")
	if os.Getuid() != 0 {
		namespaces += "r"
	}
	job := testjob.RunAlone(t, nil, append([]string{"unshare", namespaces}, command...)...)
	job.AwaitRest()
	return job
}

func compileSleepers(t *testing.T) string {
	// A tail call would erase the function by which a thread is known.
	return testjob.Compile(t, "system/sleepers.c", "-w", "-fno-optimize-sibling-calls")
}

func TestEachSystemCallIsNamedWithItsObjectAndPeers(t *testing.T) {
	job := startSleepers(t, "-i", compileSleepers(t))
	live, _ := ask[sleepersDocument](t, "why", job.Target())
	live.expectLiveWays(t, job.Dir)
	contains(t, live.sleeperIn(t, "read_input").Doing, "standard input, a pipe from")
	lacks(t, job.Output(), "returned")

	job.AwaitRest()
	saved := t.TempDir() + "/saved"
	rankscope(t, "capture", job.Target(), "-o", saved)
	fromSnapshot, _ := ask[sleepersDocument](t, "why", saved)
	fromSnapshot.expectLiveWays(t, job.Dir)

	t.Run("a path cannot steer the terminal", func(t *testing.T) {
		for _, format := range []string{"text", "json", "dot"} {
			lacks(t, rankscope(t, "why", saved, "--all", "--format", format).stdout, "\x1b")
		}
		contains(t, rankscope(t, "why", saved, "--all").stdout, "/odd\ufffd[2J\ufffdname")
	})
}

func TestACoreGivesTheCallAndWhatItsMemoryShows(t *testing.T) {
	job := startSleepers(t, "-i", compileSleepers(t))
	document, _ := ask[sleepersDocument](t, "why", job.KernelCores())
	for _, way := range ways() {
		if way.inCore != "" {
			document.expectDoing(t, way.function, way.inCore, "")
		}
	}
	same(t, "the read of input", "in read on standard input", document.sleeperIn(t, "read_input").Doing)
}

func TestPeersAreFoundInAContainer(t *testing.T) {
	job := startSleepers(t, "-impf", compileSleepers(t))
	program := strings.TrimSpace(readFile(t, "/proc/"+job.Target()+"/task/"+job.Target()+"/children"))
	document, _ := ask[sleepersDocument](t, "why", program)
	document.expectLiveWays(t, job.Dir)
}

func TestPeersAreFoundWithoutPrivileges(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests already run without privileges")
	}
	u := ordinaryUser(t, compileSleepers(t))
	inHome := []string{"env", "-C", u.home, "./sleepers"}
	job := startSleepers(t, "-i", slices.Concat(u.prefix, inHome)...)
	document := decode[sleepersDocument](t, u.why(job))
	document.expectLiveWays(t, u.home)
	same(t, "whether root's end of standard input is taken for known", false,
		document.sleeperIn(t, "read_input").knowsAllPeers())
}
