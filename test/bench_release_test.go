package test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// firstRelease is the commit of version 0.1.0.
const firstRelease = "1d816cc"

// simulatorOfTheRelease saves a job of 100,000 ranks for each shape, in the format that the release reads.
const simulatorOfTheRelease = `package main

import "github.com/rankscope/rankscope/internal/simjob"

func main() {
	for _, shape := range simjob.Shapes() {
		job, err := shape.Job(100_000)
		if err == nil {
			err = job.Save(shape.Name + ".snapshot")
		}
		if err != nil {
			panic(err)
		}
	}
}
`

// buildFirstRelease gives a folder with its binary and its snapshots, or "" if the checkout lacks the history.
func buildFirstRelease(b *testing.B) string {
	dir := b.TempDir()
	archive := exec.Command("git", "archive", "-o", filepath.Join(dir, "source.tar"), firstRelease)
	archive.Dir = testjob.Source("..")
	output, err := archive.CombinedOutput()
	if err != nil {
		b.Errorf("there is no release to compare with: %s", output)
		return ""
	}
	shell(b, dir, "tar xf source.tar && mkdir simulate")
	writeFile(b, dir, "simulate/main.go", simulatorOfTheRelease)
	shell(b, dir, "export CGO_ENABLED=0 && go build -o rankscope ./cmd/rankscope && go run ./simulate")
	return dir
}
