package hostlist

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// FromLauncher gives the hosts that an mpirun's own options name, in its working folder.
func FromLauncher(folder string, words []string) (hosts []string) {
	inFolder := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(folder, path)
	}
	// After a program come its own arguments, up to a colon.
	for i, inProgram := 1, false; i < len(words); i++ {
		name, value, attached := strings.Cut(words[i], "=")
		if inProgram = inProgram && name != ":"; inProgram {
			continue
		}
		if !strings.HasPrefix(name, "-") {
			_, inPath := exec.LookPath(name)
			_, here := exec.LookPath(inFolder(name))
			inProgram = inPath == nil || here == nil
			continue
		}
		if !attached && i+1 < len(words) {
			value = words[i+1]
		}
		var found []string
		switch strings.TrimLeft(name, "-") {
		case "H", "host", "hosts":
			found, _ = Parse(value)
		case "f", "hostfile", "machinefile":
			// Reading a pipe would take it from the launcher.
			if info, err := os.Stat(inFolder(value)); err == nil && info.Mode().IsRegular() {
				found, _ = ReadFile(inFolder(value))
			}
		case "mca", "gmca", "prtemca", "env", "genv":
			i += 2
		}
		if hosts = append(hosts, found...); found != nil && !attached {
			i++
		}
	}
	return Distinct(hosts)
}
