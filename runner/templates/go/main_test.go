package main

import (
	"strings"
	"testing"
)

func TestRepeat(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"text":"ab","times":2}`:   `"text":"abab"`,
		`{"text":"ab","times":-1}`:  `"isError":true`,
		`{"text":"ab","times":"x"}`: `repeatArguments.times`,
		`{"text":"ab"}`:             `times is missing`,
	} {
		var out strings.Builder
		call := `{"id":1,"method":"tools/call","params":{"name":"repeat","arguments":` + arguments + "}}\n"
		if err := Serve("test", tools, strings.NewReader(call), &out); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s gave %s, %v", arguments, out.String(), err)
		}
	}
}
