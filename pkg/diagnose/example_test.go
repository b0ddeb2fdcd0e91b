package diagnose_test

import (
	"fmt"
	"log"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func ExampleExplain() {
	s, err := snapshot.Load("../../examples/halo.snapshot")
	if err != nil {
		log.Fatal(err)
	}
	report := diagnose.Explain(s)
	fmt.Println(report.Verdict, report.Culprits, report.Findings[0].Kind)
	// Output: deadlock [0 1] needs-buffering
}
