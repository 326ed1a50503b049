// Crossvet vets the module in the current directory for another platform, tests
// included, and compiles nothing:
//
//	crossvet -tags a,b darwin/amd64 darwin/arm64
//
// With another GOOS, go vet first compiles every dependency, and the Temporal server
// takes minutes. Crossvet reads only their declarations. So it misses a mistake in the
// body of a dependency's function, and one that only the linker would find.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/analysis/passes/atomic"
	"golang.org/x/tools/go/analysis/passes/bools"
	"golang.org/x/tools/go/analysis/passes/buildtag"
	"golang.org/x/tools/go/analysis/passes/copylock"
	"golang.org/x/tools/go/analysis/passes/errorsas"
	"golang.org/x/tools/go/analysis/passes/lostcancel"
	"golang.org/x/tools/go/analysis/passes/printf"
	"golang.org/x/tools/go/analysis/passes/shift"
	"golang.org/x/tools/go/analysis/passes/sigchanyzer"
	"golang.org/x/tools/go/analysis/passes/stringintconv"
	"golang.org/x/tools/go/analysis/passes/unreachable"
	"golang.org/x/tools/go/analysis/passes/unsafeptr"
	"golang.org/x/tools/go/analysis/passes/unusedresult"
)

// analyzers are those of go vet that bear on code which calls the system.
var analyzers = []*analysis.Analyzer{
	atomic.Analyzer, bools.Analyzer, buildtag.Analyzer, copylock.Analyzer, errorsas.Analyzer,
	lostcancel.Analyzer, printf.Analyzer, shift.Analyzer, sigchanyzer.Analyzer,
	stringintconv.Analyzer, unreachable.Analyzer, unsafeptr.Analyzer, unusedresult.Analyzer,
}

func main() {
	log.SetFlags(0)
	tags := flag.String("tags", "", "build tags, with commas between them")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("usage: crossvet [-tags a,b] GOOS/GOARCH...")
	}
	for _, platform := range flag.Args() {
		if err := vet(platform, *tags); err != nil {
			log.Fatalf("%s: %v", platform, err)
		}
	}
}

func vet(platform, tags string) error {
	goos, goarch, _ := strings.Cut(platform, "/")
	own, err := load(goos, goarch, tags)
	if err != nil {
		return err
	}
	graph, err := checker.Analyze(analyzers, own, nil)
	if err != nil {
		return err
	}
	for _, action := range graph.Roots {
		if action.Err != nil || len(action.Diagnostics) > 0 {
			_ = graph.PrintText(os.Stderr, -1)
			return fmt.Errorf("%s does not pass", action.Package.ID)
		}
	}
	fmt.Printf("%s: %d packages pass\n", platform, len(own))
	return nil
}
