// Wordfreq prints the ten most frequent words of its standard input.
package main

import (
	"fmt"
	"io"
	"log"
	"os"

	"example.com/wordfreq/tally"
	"example.com/wordfreq/words"
)

func main() {
	if err := run(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(in io.Reader, out io.Writer) error {
	text, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	for _, e := range tally.Top(words.Split(string(text)), 10) {
		if _, err := fmt.Fprintf(out, "%d\t%s\n", e.Count, e.Item); err != nil {
			return err
		}
	}
	return nil
}
