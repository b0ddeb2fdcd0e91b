package render_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/render"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func ExampleWhy() {
	job, err := snapshot.Load("../../examples/halo.snapshot")
	if err != nil {
		log.Fatal(err)
	}
	var text strings.Builder
	if err := render.Why(&text, job, diagnose.Explain(job), render.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Fields(text.String())[0])
	// Output: DEADLOCK
}
