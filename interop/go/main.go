// An MCP server in the usual Go shape: one goroutine reads stdin, and each call gets another.
package main

import (
	"bufio"
	"encoding/json"
	"os"
	"sync"
	"time"
)

type object = map[string]any

type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		Arguments struct{ Ms int }
		Meta      struct{ ProgressToken any } `json:"_meta"`
	}
}

var (
	output   sync.Mutex
	sleepers sync.Map
)

func send(message object) {
	output.Lock()
	defer output.Unlock()
	message["jsonrpc"] = "2.0"
	if json.NewEncoder(os.Stdout).Encode(message) != nil {
		os.Exit(1)
	}
}

func text(value string) object {
	return object{"content": []object{{"type": "text", "text": value}}}
}

func tool(name string) object {
	return object{"name": name, "inputSchema": object{"type": "object"}}
}

func call(r request) object {
	if r.Params.Name == "sleeping" {
		state := "nobody"
		sleepers.Range(func(_, _ any) bool { state = "somebody"; return false })
		return text(state)
	}
	sleepers.Store(string(r.ID), true)
	defer sleepers.Delete(string(r.ID))
	progress := object{"progressToken": r.Params.Meta.ProgressToken, "progress": 1}
	send(object{"method": "notifications/progress", "params": progress})
	time.Sleep(time.Duration(r.Params.Arguments.Ms) * time.Millisecond)
	return text("slept")
}

func answer(r request) {
	reply := object{"id": r.ID}
	switch r.Method {
	case "initialize":
		reply["result"] = object{
			"protocolVersion": "2025-06-18",
			"capabilities":    object{"tools": object{}},
			"serverInfo":      object{"name": "go", "version": "0"},
		}
	case "ping":
		reply["result"] = object{}
	case "tools/list":
		reply["result"] = object{"tools": []object{tool("sleep"), tool("sleeping")}}
	case "tools/call":
		reply["result"] = call(r)
	default:
		reply["error"] = object{"code": -32601, "message": "Method not found"}
	}
	send(reply)
}

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var r request
		if json.Unmarshal(lines.Bytes(), &r) == nil && r.ID != nil {
			go answer(r)
		}
	}
}
