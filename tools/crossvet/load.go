package main

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

// load returns the main module's packages, type-checked for a platform. Asked for
// types, packages.Load would either compile the dependencies or check their bodies.
func load(goos, goarch, tags string) (own []*packages.Package, err error) {
	roots, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps |
			packages.NeedModule,
		Env:        append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0"),
		BuildFlags: []string{"-tags", tags},
		Tests:      true,
	}, "./...")
	if err != nil {
		return nil, err
	}
	fset := token.NewFileSet()
	packages.Visit(roots, nil, func(p *packages.Package) {
		if p.Name == "main" && strings.HasSuffix(p.ID, ".test") { // go test generates it
			return
		}
		p.Fset, p.TypesSizes = fset, types.SizesFor("gc", goarch)
		check(p)
		if isOwn(p) {
			own = append(own, p)
		}
	})
	if packages.PrintErrors(roots) > 0 || len(own) == 0 {
		return nil, errors.New("the module does not type-check")
	}
	// An analyzer also runs on what a package imports, and needs the bodies there.
	for _, p := range own {
		maps.DeleteFunc(p.Imports, func(_ string, imported *packages.Package) bool { return !isOwn(imported) })
	}
	return own, nil
}

func isOwn(p *packages.Package) bool { return p.Module != nil && p.Module.Main }

// check fills in the types of a package whose imports have theirs.
func check(p *packages.Package) {
	if p.PkgPath == "unsafe" {
		p.Types = types.Unsafe
		return
	}
	report := func(err error) { p.Errors = append(p.Errors, packages.Error{Msg: err.Error()}) }
	mode := parser.SkipObjectResolution
	if isOwn(p) {
		mode = parser.ParseComments
	}
	var files []*ast.File
	for _, name := range p.GoFiles {
		if file, err := parser.ParseFile(p.Fset, name, nil, mode); err != nil {
			report(err)
		} else {
			files = append(files, file)
		}
	}
	if isOwn(p) {
		p.Syntax, p.TypesInfo = files, &types.Info{
			Types:        map[ast.Expr]types.TypeAndValue{},
			Instances:    map[*ast.Ident]types.Instance{},
			Defs:         map[*ast.Ident]types.Object{},
			Uses:         map[*ast.Ident]types.Object{},
			Implicits:    map[ast.Node]types.Object{},
			Selections:   map[*ast.SelectorExpr]*types.Selection{},
			Scopes:       map[ast.Node]*types.Scope{},
			FileVersions: map[*ast.File]string{},
		}
	}
	config := types.Config{Importer: imports(p.Imports), IgnoreFuncBodies: !isOwn(p), Sizes: p.TypesSizes, Error: report}
	p.Types, _ = config.Check(p.PkgPath, p.Fset, files, p.TypesInfo) // report has had the errors
}

type imports map[string]*packages.Package

func (i imports) Import(path string) (*types.Package, error) {
	if p := i[path]; p != nil && p.Types != nil {
		return p.Types, nil
	}
	return nil, errors.New("go list did not find it")
}
