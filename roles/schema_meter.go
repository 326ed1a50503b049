package roles

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	"github.com/santhosh-tekuri/jsonschema/v6"
	faultkind "github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/sys/unix"
)

// This file bounds the checking of a value. The validator has no bounds and takes no
// context, so each part of a schema is put behind a turnstile, which is an extension of it.
const (
	checkTime       = 5 * time.Second
	checkTimePerMiB = 2 * time.Second

	// These are in bytes, by the estimate of [turnstile.weight].
	openWeight        = 32 << 20 // of the parts that have begun and not ended
	openWeightPerByte = 64
	faultWeight       = 4 << 20 // of the faults that are kept to be described

	maxVerdicts = 100_000
)

var (
	errTooSlow = errors.New("checking this JSON value against the schema takes too long; make the value smaller, or the schema simpler")
	errTooDeep = errors.New("checking this JSON value against the schema goes too deep; make the value flatter, or the schema simpler")

	// unexplained stands for any fault after those that there is room for.
	unexplained = &jsonschema.ValidationError{}
)

// A meter is the state of one check.
type meter struct {
	// The deadline is in the processor time of the check's own thread, so that a busy
	// machine fails no result. The alarm says when that is worth asking for.
	deadline time.Duration
	alarm    *time.Timer
	rung     atomic.Bool

	room, faults int
	// verdicts makes references that fan out cost no more than those that do not. It is
	// nil for a contextual schema.
	verdicts map[visit]bool
}

// A visit is one part of a schema with one part of a value.
type visit struct {
	schema *jsonschema.Schema
	value  any
}

// halt is the panic by which a meter leaves the validator.
type halt struct{ error }

func (m *meter) tick() {
	if !m.rung.Load() {
		return
	}
	left := m.deadline - threadTime()
	if left <= 0 {
		panic(halt{errTooSlow})
	}
	m.rung.Store(false)
	m.alarm.Reset(left)
}

func threadTime() time.Duration {
	var t unix.Timespec
	lo.Must0(unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t))
	return time.Duration(t.Nano())
}

// validate checks a value that has size bytes as JSON. It uses the schema up.
func (c *schemaCompiler) validate(schema *jsonschema.Schema, value any, size int) (err error) {
	m := &meter{room: openWeight + size*openWeightPerByte}
	parts, shared := c.reach(schema)
	for _, part := range parts {
		m.guard(part, shared[part])
	}
	if c.meter = m; !c.contextual {
		m.verdicts = map[visit]bool{}
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	allowed := checkTime + checkTimePerMiB*time.Duration(size)/(1<<20)
	m.deadline, m.alarm = threadTime()+allowed, time.AfterFunc(allowed, func() { m.rung.Store(true) })
	defer m.alarm.Stop()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case halt:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	return schema.Validate(value)
}

// reach returns every part that a check can come to, and those that references lead to.
func (c *schemaCompiler) reach(root *jsonschema.Schema) (parts []*jsonschema.Schema, shared map[*jsonschema.Schema]bool) {
	seen, shared := map[*jsonschema.Schema]bool{nil: true}, map[*jsonschema.Schema]bool{}
	add := func(more ...*jsonschema.Schema) {
		for _, part := range more {
			if !seen[part] {
				seen[part], parts = true, append(parts, part)
			}
		}
	}
	addAt := func(address string) {
		part, _ := c.Compile(address) // What does not compile was not come to.
		add(part)
	}
	add(root)
	for _, anchor := range c.anchors {
		addAt(anchor)
	}
	for i := 0; i < len(parts); i++ {
		s := parts[i]
		if document, _, _ := strings.Cut(s.Location, "#"); document != schemaURL {
			addAt(document) // A draft's own schema, which has its anchor at the top.
		}
		shared[s.Ref] = true
		c.contextual = c.contextual || s.DynamicRef != nil || s.RecursiveRef != nil || s.UnevaluatedItems != nil || s.UnevaluatedProperties != nil
		add(s.Ref, s.RecursiveRef, lo.FromPtr(s.DynamicRef).Ref, s.Not, s.If, s.Then, s.Else,
			s.PropertyNames, s.UnevaluatedProperties, s.Contains, s.Items2020, s.UnevaluatedItems)
		add(slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, lo.Values(s.Properties), lo.Values(s.PatternProperties), lo.Values(s.DependentSchemas))...)
		for _, other := range append(lo.Values(s.Dependencies), s.AdditionalProperties, s.Items, s.AdditionalItems) {
			switch other := other.(type) {
			case *jsonschema.Schema:
				add(other)
			case []*jsonschema.Schema:
				add(other...)
			}
		}
	}
	return parts, shared
}

// A turnstile is all that is left in the place of a part, and has the part behind it.
type turnstile struct {
	*meter
	part           *jsonschema.Schema
	shared, unique bool
	names          int // that a fault of the part may list
}

func (m *meter) guard(s *jsonschema.Schema, shared bool) {
	t := &turnstile{meter: m, part: new(*s), shared: shared, unique: s.UniqueItems}
	t.part.UniqueItems, t.names = false, len(s.Required)
	for _, names := range s.DependentRequired {
		t.names += len(names)
	}
	for _, dependency := range s.Dependencies {
		names, _ := dependency.([]string)
		t.names += len(names)
	}
	// The private fields and these few are how references find the place.
	for _, field := range reflect.ValueOf(s).Elem().Fields() {
		if field.CanSet() {
			field.SetZero()
		}
	}
	s.Location, s.DraftVersion, s.RecursiveAnchor, s.DynamicAnchor = t.part.Location, t.part.DraftVersion, t.part.RecursiveAnchor, t.part.DynamicAnchor
	s.Extensions = []jsonschema.SchemaExt{t}
}

// Validate implements [jsonschema.SchemaExt].
func (t *turnstile) Validate(ctx *jsonschema.ValidatorContext, v any) {
	t.tick()
	before, remember := t.faults, t.shared && t.verdicts != nil
	explain := before < faultWeight
	var this visit
	if remember {
		this = visit{t.part, identity(v)}
		// While there is room for its cause, a failure is gone through again.
		if fits, known := t.verdicts[this]; fits {
			return
		} else if known && !explain {
			ctx.AddErr(unexplained)
			return
		}
	}

	weight := t.weight(v, len(ctx.ValueLocation()))
	if t.room -= weight; t.room < 0 {
		panic(halt{errTooDeep})
	}
	err := ctx.Validate(t.part, v, nil)
	t.room += weight
	twins := t.twins(v)

	fits := err == nil && twins == nil
	if remember {
		if len(t.verdicts) >= maxVerdicts {
			clear(t.verdicts)
		}
		t.verdicts[this] = fits
	}
	switch {
	case fits:
		t.faults = before // The faults of its alternatives are forgotten.
	case explain:
		t.faults += weight
		if ctx.AddErr(err); twins != nil {
			ctx.AddError(twins)
		}
	default:
		ctx.AddErr(unexplained)
	}
}

// weight estimates the bytes that the validator holds for one visit, at a depth in the value.
func (t *turnstile) weight(v any, depth int) int {
	const perVisit, perLevel, perEntry = 2 << 10, 4, 32
	entries := t.names
	switch v := v.(type) {
	case map[string]any:
		entries += len(v)
	case []any:
		entries += len(v)
	}
	return perVisit + perLevel*depth + perEntry*entries
}

// identity returns what is equal only for one part of a value, or for equal ones.
func identity(v any) any {
	type list struct {
		first  *any
		length int
	}
	switch v := v.(type) {
	case map[string]any:
		return reflect.ValueOf(v).UnsafePointer()
	case []any:
		if len(v) == 0 {
			return list{}
		}
		return list{&v[0], len(v)}
	}
	return v
}

// twins does the work of uniqueItems. The validator's own way compares every pair of the
// items that differ only in their signs or brackets, and cannot be stopped.
func (t *turnstile) twins(v any) *faultkind.UniqueItems {
	items, _ := v.([]any)
	if !t.unique {
		return nil
	}
	first := map[[sha256.Size]byte]int{}
	for i, item := range items {
		hash := sha256.New()
		t.spell(hash, item)
		sum := [sha256.Size]byte(hash.Sum(nil))
		if j, seen := first[sum]; seen {
			return &faultkind.UniqueItems{Duplicates: [2]int{j, i}}
		}
		first[sum] = i
	}
	return nil
}

// spell writes the same bytes for two values exactly if JSON Schema calls them equal.
func (m *meter) spell(w io.Writer, v any) {
	m.tick()
	switch v := v.(type) {
	case map[string]any:
		fmt.Fprintf(w, "{%d,", len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			m.spell(w, key)
			m.spell(w, v[key])
		}
	case []any:
		fmt.Fprintf(w, "[%d,", len(v))
		for _, item := range v {
			m.spell(w, item)
		}
	case json.Number:
		exact, _ := new(big.Rat).SetString(string(v))
		fmt.Fprintf(w, "%v,", exact)
	default:
		fmt.Fprintf(w, "%#v,", v)
	}
}

// meteredText is a text that a pattern is being matched with.
type meteredText struct {
	*strings.Reader
	meter *meter
}

// ReadRune implements [io.RuneReader].
func (t meteredText) ReadRune() (rune, int, error) {
	t.meter.tick()
	return t.Reader.ReadRune()
}
