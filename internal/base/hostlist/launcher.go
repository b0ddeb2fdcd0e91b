package hostlist

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// FromLauncher gives the hosts that an mpirun's own options name. The words are its command line, and the folder is
// its working folder.
func FromLauncher(folder string, words []string) []string {
	var hosts []string
	// After a program come its own arguments, up to a colon.
	inProgram := false
	for i := 1; i < len(words); i++ {
		name, _, _ := strings.Cut(words[i], "=")
		if name == ":" {
			inProgram = false
		}
		switch {
		case inProgram:
			continue
		case strings.HasPrefix(name, "-"):
			found, valueWords := readOption(folder, words[i:])
			hosts = append(hosts, found...)
			i += valueWords
		default:
			// The word is the program, or the value of an option that is not known here.
			inProgram = isExecutable(name) || isExecutable(resolve(folder, name))
		}
	}
	return Distinct(hosts)
}

// readOption gives the hosts of the option that starts the words, and how many more words are known to belong to it.
func readOption(folder string, words []string) (hosts []string, valueWords int) {
	name, value, attached := strings.Cut(words[0], "=")
	if !attached && len(words) > 1 {
		value = words[1]
	}
	switch strings.TrimLeft(name, "-") {
	case "H", "host", "hosts":
		hosts, _ = Parse(value)
	case "f", "hostfile", "machinefile":
		hosts = readRegularFile(resolve(folder, value))
	case "mca", "gmca", "prtemca", "env", "genv":
		// A name and a value follow, and the value may look like the program.
		return nil, 2
	}
	if hosts == nil || attached {
		return hosts, 0
	}
	return hosts, 1
}

// readRegularFile gives no hosts for a pipe, because reading that would take them from the launcher.
func readRegularFile(path string) []string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	hosts, _ := ReadFile(path)
	return hosts
}

func resolve(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

func isExecutable(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}
