package workspace

import (
	"context"
	"strings"

	"github.com/samber/lo"
)

// RemoteURLs returns the addresses of a repository's remotes, as the user's settings rewrite them.
func RemoteURLs(ctx context.Context, repo string) []string {
	out, _ := repository(repo).output(ctx, "remote", "--verbose") // One that cannot be read has none.
	return lo.FilterMap(strings.Split(out, "\n"), func(line string, _ int) (string, bool) {
		_, rest, ok := strings.Cut(line, "\t")
		url, _, _ := strings.Cut(rest, " ")
		return url, ok
	})
}

// Grep calls found with each line that has text, in those files of a commit whose paths end in one of the patterns.
func Grep(ctx context.Context, repo, commit, text string, patterns []string, found func(file, line string)) (err error) {
	defer classify(&err)
	g := repository(repo)
	g.env = []string{"GIT_LITERAL_PATHSPECS=0"}
	args := []string{"grep", "--null", "--text", "--no-color", "--no-line-number", "--no-column", "--fixed-strings", "-e", text, commit, "--"}
	for _, pattern := range patterns {
		args = append(args, ":(top,glob)**/"+pattern)
	}
	out, err := g.output(ctx, args...)
	if exitCode(err) == 1 { // nothing was found
		return nil
	}
	for record := range strings.Lines(out) {
		file, line, _ := strings.Cut(record, "\x00")
		found(strings.TrimPrefix(file, commit+":"), line)
	}
	return err
}
