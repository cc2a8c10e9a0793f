package main

// Tools, progress and cancellation of MCP 2025-11-25. The runner translates for other revisions.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"
)

type object = map[string]any

// A Tool is a function that a model can call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	InputSchema object `json:"inputSchema"`
	run         func(context.Context, json.RawMessage) (string, error)
}

type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		Arguments json.RawMessage
		RequestID json.RawMessage
		Meta      struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
}

type progressKey struct{}

// NewTool takes the arguments' schema from the struct In. A field is described by its doc tag,
// and is optional if its json tag says omitempty.
func NewTool[In any](name, description string, run func(context.Context, In) (string, error)) Tool {
	schema := schemaOf(reflect.TypeFor[In]())
	return Tool{name, description, schema, func(ctx context.Context, arguments json.RawMessage) (string, error) {
		var in In
		var given map[string]json.RawMessage
		if arguments != nil {
			if err := errors.Join(json.Unmarshal(arguments, &in), json.Unmarshal(arguments, &given)); err != nil {
				return "", fmt.Errorf("invalid arguments: %w", err)
			}
		}
		for _, field := range schema["required"].([]string) {
			if given[field] == nil {
				return "", fmt.Errorf("invalid arguments: %s is missing", field)
			}
		}
		return run(ctx, in)
	}}
}

// Progress tells the caller how far a tool has got. Each report restarts the call's timeout.
func Progress(ctx context.Context, done, total float64) {
	if report, ok := ctx.Value(progressKey{}).(func(done, total float64)); ok {
		report(done, total)
	}
}

// Serve answers requests until the input ends. Each call has a goroutine, and a context that is
// cancelled when the call is.
func Serve(name string, tools []Tool, in io.Reader, out io.Writer) error {
	var writing sync.Mutex
	send := func(message object) {
		writing.Lock()
		defer writing.Unlock()
		message["jsonrpc"] = "2.0"
		_ = json.NewEncoder(out).Encode(message)
	}
	var cancels sync.Map
	var calls sync.WaitGroup
	defer calls.Wait()
	for requests := json.NewDecoder(in); ; {
		var r request
		if err := requests.Decode(&r); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		index := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == r.Params.Name })
		switch {
		case r.Method == "notifications/cancelled":
			if cancel, ok := cancels.Load(string(r.Params.RequestID)); ok {
				cancel.(context.CancelFunc)()
			}
		case r.ID == nil || r.Method == "":
		case r.Method == "initialize":
			about := object{"name": name, "version": "0.1.0"}
			send(object{"id": r.ID, "result": object{"protocolVersion": "2025-11-25", "capabilities": object{"tools": object{}}, "serverInfo": about}})
		case r.Method == "ping":
			send(object{"id": r.ID, "result": object{}})
		case r.Method == "tools/list":
			send(object{"id": r.ID, "result": object{"tools": tools}})
		case r.Method != "tools/call":
			send(object{"id": r.ID, "error": object{"code": -32601, "message": "Method not found"}})
		case index < 0:
			send(object{"id": r.ID, "error": object{"code": -32602, "message": "Unknown tool"}})
		default:
			ctx, cancel := context.WithCancel(context.Background())
			cancels.Store(string(r.ID), cancel)
			calls.Add(1)
			go func() {
				defer calls.Done()
				defer cancels.Delete(string(r.ID))
				defer cancel()
				call(ctx, tools[index], r, send)
			}()
		}
	}
}

func call(ctx context.Context, tool Tool, r request, send func(object)) {
	if token := r.Params.Meta.ProgressToken; token != nil {
		ctx = context.WithValue(ctx, progressKey{}, func(done, total float64) {
			send(object{"method": "notifications/progress", "params": object{"progressToken": token, "progress": done, "total": total}})
		})
	}
	text, err := tool.run(ctx, r.Params.Arguments)
	result := object{}
	if err != nil {
		text, result["isError"] = err.Error(), true
	}
	result["content"] = []object{{"type": "text", "text": text}}
	if ctx.Err() == nil {
		send(object{"id": r.ID, "result": result})
	}
}

func schemaOf(t reflect.Type) object {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return schemaOf(t.Elem())
	case kind == reflect.String:
		return object{"type": "string"}
	case kind == reflect.Bool:
		return object{"type": "boolean"}
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return object{"type": "integer"}
	case kind == reflect.Float32 || kind == reflect.Float64:
		return object{"type": "number"}
	case kind == reflect.Slice:
		return object{"type": "array", "items": schemaOf(t.Elem())}
	case kind != reflect.Struct:
		return object{}
	}
	properties, required := object{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		property := schemaOf(field.Type)
		property["description"] = field.Tag.Get("doc")
		properties[name] = property
		if !strings.Contains(options, "omitempty") {
			required = append(required, name)
		}
	}
	return object{"type": "object", "properties": properties, "required": required}
}
