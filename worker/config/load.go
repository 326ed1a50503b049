package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/samber/lo"
	"github.com/spf13/viper"

	"github.com/baton/baton/internal/decode"
)

// allKeys is every setting.
var allKeys = slices.Concat(projectKeys, lo.Map(machineKeys, func(k decode.Key, _ int) decode.Key {
	k.Doc += " Only in the home's config.yaml."
	return k
}))

// Schema returns the JSON Schema of a settings file, for editors.
func Schema() *jsonschema.Schema {
	s := decode.Section(allKeys).Schema
	s.Description = "Baton's settings."
	return s
}

// loader lays sources of settings over one another, the weakest first.
type loader struct {
	merged *viper.Viper
	home   Home
}

// load merges every source. An empty project stands for none.
func load(home Home, project string, environ, overrides []string) (Settings, error) {
	// Model names hold dots, colons and slashes, so none of them can part keys.
	l := &loader{viper.NewWithOptions(viper.KeyDelimiter("\x00")), home}
	if err := l.addFile(home.ConfigDir, allKeys); err != nil {
		return Settings{}, err
	}
	everywhere := l.merged.GetStringSlice("network\x00allow")
	if project != "" && !home.IsIn(project) {
		if err := l.addFile(filepath.Join(project, batonDir), projectKeys); err != nil {
			return Settings{}, err
		}
	}
	if err := l.addVariables(environ, overrides); err != nil {
		return Settings{}, err
	}
	s := defaultSettings()
	err := l.merged.UnmarshalExact(&s, func(c *mapstructure.DecoderConfig) {
		c.Squash, c.MatchName = true, func(key, field string) bool { return decode.Fold(key) == decode.Fold(field) }
	})
	if err != nil {
		return Settings{}, fmt.Errorf("decode the merged settings: %w", err)
	}
	if len(everywhere) > 0 {
		s.Network.Allow = lo.Union(everywhere, s.Network.Allow)
	}
	return s, nil
}

// add lays a source that may set keys over what came before, and returns what is wrong with it.
func (l *loader) add(file string, keys decode.Keys, root *decode.Node) []*decode.Problem {
	d, layer := decode.Decoder{File: file, Variables: true}, map[string]any{}
	d.Unknown = func(name string, here decode.Keys) string {
		if _, machine := machineKeys.Find(name); machine && slices.Equal(here.Names(), projectKeys.Names()) {
			return "belongs to the machine, so a project cannot set it; move it to " + l.home.ConfigFile()
		}
		return "unknown key; " + hint(name, here)
	}
	keys.Decode(d.Root(root), layer, decode.UnknownFails)
	lo.Must0(l.merged.MergeConfigMap(layer)) // It has no way to fail.
	return d.Errors
}

// hint names the known key that name is a slip away from, or else those that the section
// allows. It looks beyond that section, because a wrong indent is as common as a wrong letter.
func hint(name string, here decode.Keys) string {
	names, places := here.Names(), map[string]string{}
	var consider func(keys decode.Keys, where, path string)
	consider = func(keys decode.Keys, where, path string) {
		for _, name := range lo.Without(keys.Names(), names...) {
			names, places[name] = append(names, name), where
		}
		for _, k := range keys {
			consider(k.Type.Keys, ", indented under "+path+k.Name, path+k.Name+".")
		}
	}
	consider(allKeys, ", at the top level", "")
	if meant, ok := decode.Meant(name[strings.LastIndex(name, ".")+1:], names); ok {
		return "did you mean " + meant + places[meant] + "?"
	}
	return "the keys here are " + strings.Join(here.Names(), ", ")
}
