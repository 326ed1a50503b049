package starter_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
	"github.com/baton/baton/worker/config"
)

// The examples run in a trusted git repository. Its role "scribe" is a shell script
// that writes its prompt to NOTES.md, and its role "asker" asks a question.

func Example() {
	home, err := config.FindHome()
	if err != nil {
		log.Panic(err)
	}
	c, err := starter.Connect(home, starter.Options{Warn: func(message string) { log.Print(message) }})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	ctx := context.Background()
	id, _, err := c.Start(ctx, api.Request{Project: ".", Role: "scribe", Prompt: api.Inline("Ship on Monday")}, "")
	if err != nil {
		log.Panic(err)
	}
	task, err := c.Wait(ctx, id, nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s: %s\n", task.Status, task.Text)

	diff, err := c.Diff(ctx, id, starter.DiffOptions{})
	if err != nil {
		log.Panic(err)
	}
	for _, file := range diff.Files {
		fmt.Println("changed", file.Path)
	}
	// Output:
	// done: Noted.
	// changed NOTES.md
}

// With a key, a program that crashes and runs again does not start the work twice.
func ExampleClient_Start_key() {
	c := connect()
	defer c.Close()

	req := api.Request{Project: ".", Role: "scribe", Prompt: api.Inline("Write the release notes")}
	for range 2 {
		id, existed, err := c.Start(context.Background(), req, "release-1.4")
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(id, existed)
	}
	// Output:
	// release-1.4 false
	// release-1.4 true
}

// A refusal has a code for programs and a message for people.
func ExampleClient_Start_refused() {
	c := connect()
	defer c.Close()

	_, _, err := c.Start(context.Background(), api.Request{Project: ".", Role: "poet", Prompt: api.Inline("Rhyme")}, "")
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		fmt.Println(refusal.Code)
	}
	// Output: unknown-role
}

// A program can watch a task, and answer its questions.
func ExampleClient_Answer() {
	c := connect()
	defer c.Close()

	ctx := context.Background()
	id, _, err := c.Start(ctx, api.Request{Project: ".", Role: "asker", Prompt: api.Inline("Plan the release")}, "")
	if err != nil {
		log.Panic(err)
	}
	answered := false
	task, err := c.Wait(ctx, id, func(task api.Task) {
		if answered || len(task.Needs) == 0 {
			return
		}
		need, err := c.Answer(ctx, task.Needs[0].TaskID, "Monday", nil)
		if err != nil {
			log.Panic(err)
		}
		answered = true
		fmt.Println(need.Question)
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(task.Text)
	// Output:
	// Which day?
	// Monday
}

func ExampleClient_Issues() {
	c := connect()
	defer c.Close()

	ctx, board := context.Background(), c.Issues(".")
	issue, err := board.Add(ctx, api.Draft{Title: "Fix the login page", Labels: []string{"bug"}})
	if err != nil {
		log.Panic(err)
	}
	if _, err := board.Change(ctx, issue.ID, api.ChangeComment, "Only in Safari."); err != nil {
		log.Panic(err)
	}
	if issue, err = board.Get(ctx, issue.ID); err != nil {
		log.Panic(err)
	}
	fmt.Printf("#%d %s (%s): %s\n", issue.ID, issue.Title, issue.Status, issue.Comments[0].Text)
	// Output: #1 Fix the login page (open): Only in Safari.
}

func connect() *starter.Client {
	home, err := config.FindHome()
	if err != nil {
		log.Panic(err)
	}
	c, err := starter.Connect(home, starter.Options{})
	if err != nil {
		log.Panic(err)
	}
	return c
}
