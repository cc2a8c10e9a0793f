package main

import (
	"context"
	"errors"
	"log"
	"os"
	"strings"
)

type repeatArguments struct {
	Text  string `json:"text" doc:"What to repeat."`
	Times int    `json:"times" doc:"How many times."`
}

func repeat(_ context.Context, in repeatArguments) (string, error) {
	if in.Times < 0 || in.Times > 10_000_000/max(len(in.Text), 1) {
		return "", errors.New("times must be positive, and the result at most 10 MB")
	}
	return strings.Repeat(in.Text, in.Times), nil
}

var tools = []Tool{
	NewTool("repeat", "Repeats a text.", repeat),
}

func main() {
	if err := Serve("my-guest", tools, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
