// A host with two faulty readers: one gives up on a line of stderr over 64 KB, and the other on a
// line of stdout over 512 KB. Behind the runner, neither fault is ever met.
//
//	go run . RUNNER GUEST.wasm...
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
)

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	// The runner's own log lines never pass 64 KB, and --max-inline covers the rest.
	runner := exec.Command(os.Args[1], append([]string{"serve", "--max-inline", "500KB"}, os.Args[2:]...)...)
	stdin, stdout, stderr := must(runner.StdinPipe()), must(runner.StdoutPipe()), must(runner.StderrPipe())
	must(0, runner.Start())

	logs, logged := bufio.NewScanner(stderr), make(chan int)
	go func() {
		longest := 0
		for logs.Scan() {
			longest = max(longest, len(logs.Bytes()))
		}
		logged <- longest
	}()
	replies := bufio.NewScanner(stdout)
	replies.Buffer(nil, 512*1024)

	id := 0
	request := func(method string, params object) []object {
		id++
		must(0, json.NewEncoder(stdin).Encode(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
		for replies.Scan() {
			var reply struct {
				ID     int
				Error  any
				Result struct {
					IsError bool
					Content []object
				}
			}
			must(0, json.Unmarshal(replies.Bytes(), &reply))
			if reply.Error != nil || reply.Result.IsError {
				log.Fatalf("%s", replies.Bytes())
			} else if reply.ID == id {
				return reply.Result.Content
			}
		}
		log.Fatal("the reader of stdout gave up: ", replies.Err())
		return nil
	}
	call := func(tool string, arguments object) {
		first := request("tools/call", object{"name": tool, "arguments": arguments})[0]
		fmt.Printf("%s: %s, in a line of %d bytes\n", tool, first["type"], len(replies.Bytes()))
	}

	request("initialize", object{"protocolVersion": "2025-11-25", "capabilities": object{}, "clientInfo": object{"name": "gohost", "version": "0"}})
	must(0, json.NewEncoder(stdin).Encode(object{"jsonrpc": "2.0", "method": "notifications/initialized"}))
	call("slides__create_presentation", object{"title": "Quarterly review"})
	call("slides__add_slide", object{"presentation": 1, "title": "Where we are"})
	call("slides__preview_slide", object{"presentation": 1, "slide": 1, "full_size": true})
	// This one logs its whole picture as one line, and that one answers with more than fits.
	call("loud_slides__preview_slide", object{})
	call("echo__blob", object{"bytes": 600_000})

	must(0, stdin.Close())
	fmt.Println("the longest line on stderr had", <-logged, "bytes")
	must(0, logs.Err())
	must(0, runner.Wait())
}
