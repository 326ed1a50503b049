package main

import (
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := run(strings.NewReader("To be, or not to be"), &out); err != nil {
		t.Fatal(err)
	}
	if want := "2\tbe\n2\tto\n1\tnot\n1\tor\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
