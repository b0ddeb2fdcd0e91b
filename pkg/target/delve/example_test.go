package delve_test

import (
	"context"
	"fmt"
	"log"

	"github.com/go-delve/delve/service/rpc2"

	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/target/delve"
)

// The server was started with: dlv attach PID --headless --listen 127.0.0.1:4040
func ExampleFromClient() {
	process, err := delve.FromClient(rpc2.NewClient("127.0.0.1:4040"))
	if err != nil {
		log.Fatal(err)
	}
	err = inspect.Read(context.Background(), process, func(view *inspect.View) error {
		library, err := view.MPI()
		if err != nil {
			return err
		}
		fmt.Println("rank", library.Info().Rank)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}
