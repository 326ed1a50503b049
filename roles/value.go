package roles

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// value is a node being decoded. Its methods report a value of the wrong type
// or range, and then return a zero that nothing will use.
type value struct {
	*node
	d    *decoder
	path string // such as spawn_policy.tools[1]
}

func (v value) child(key string, n *node) value {
	const longest = 200 // Each value inside copies the path, and a message shows half as much.
	return value{n, v.d, api.Head(strings.TrimPrefix(v.path+"."+api.Head(key, longest), "."), longest)}
}

func (v value) fail(format string, args ...any) {
	v.d.fail(v.position, lo.CoalesceOrEmpty(v.path, "the file"), format, args...)
}

func (v value) warn(format string, args ...any) { v.d.warn(v.position, v.path, format, args...) }

// present reports whether v, taken from the result of decode, has a value.
func (v value) present() bool { return v.node != nil && v.kind != kindNull }

func (v value) is(k kind, want string) bool {
	if v.kind != k {
		v.fail("write %s, not %s", want, v.node)
	}
	return v.kind == k
}

func (v value) prose() string {
	if !v.is(kindText, "text, in quotes if need be") {
		return ""
	}
	return v.text
}

func (v value) word() string { return strings.TrimSpace(v.prose()) }

func (v value) flag() bool { return v.is(kindBool, "true or false") && v.truth }

func (v value) oneOf(words ...string) string {
	word := strings.ToLower(strings.TrimSpace(v.text))
	if v.kind != kindText || !slices.Contains(words, word) {
		v.fail("write one of %s, not %s", strings.Join(words, ", "), v.node)
	}
	return word
}

func (v value) whole(least, most int64) int64 {
	if v.kind != kindNumber || v.number != math.Trunc(v.number) || v.number < float64(least) || v.number > float64(most) {
		v.fail("write a whole number from %d to %d, not %s", least, most, v.node)
		return 0
	}
	return int64(v.number)
}

func (v value) count(least, most int64) int { return int(v.whole(least, most)) }

func (v value) money() api.Money {
	if !v.is(kindNumber, "an amount in USD, such as 2.50") {
		return 0
	}
	amount, err := api.ParseBudget(v.number)
	if err != nil {
		v.fail("%v", err)
	}
	return amount
}

var priorityWords = api.PriorityWords()

func (v value) priority() int {
	if v.kind == kindNumber {
		return v.count(-1_000_000, 1_000_000)
	}
	n, ok := priorityWords[strings.ToLower(v.text)]
	if !ok {
		v.fail("write a whole number or one of low, normal, high, urgent, not %s", v.node)
	}
	return n
}

func (v value) elements() []value {
	return lo.Map(v.items, func(n *node, i int) value { return value{n, v.d, fmt.Sprintf("%s[%d]", v.path, i)} })
}

// maxNames bounds a list, whose names may be looked for on the disk, and variables, which
// each task of a file may copy.
const maxNames = api.MaxChildren

// list reads a list of names, or one text with commas between them.
func (v value) list() []string {
	var names []string
	switch {
	case v.kind == kindText:
		names = lo.Map(strings.Split(v.text, ","), func(s string, _ int) string { return strings.TrimSpace(s) })
	case v.is(kindList, "a list of names"):
		names = lo.Map(v.elements(), func(e value, _ int) string { return e.word() })
	}
	if names = lo.Compact(names); len(names) > maxNames {
		v.d.add(tooLarge(v.position, "%s: a list has at most %d names, not %d; remove some", v.path, maxNames, len(names)))
		return nil
	}
	return names
}

// literal reads an argument or a variable, where 1.10 and true are text.
func (v value) literal() string {
	if v.kind == kindList || v.kind == kindMap || v.kind == kindNull {
		v.fail("write text in quotes, not %s", v.kind)
	} else if strings.ContainsRune(v.text, 0) {
		v.fail("a program cannot be given a NUL character; remove it")
	}
	return v.text
}

func (v value) arguments() []string {
	if v.kind != kindList {
		v.fail(`write a list with one argument in each item, such as [go, vet] or [sh, -c, "a | b"], not %s`, v.kind)
	}
	return lo.Map(v.elements(), func(e value, _ int) string { return e.literal() })
}

func (v value) argv() []string {
	argv := v.arguments()
	if v.kind == kindList && (len(argv) == 0 || blank(argv[0])) {
		v.fail("names no program; put one first in the list")
	}
	return argv
}

// variables reads a map of variables or headers. They may be secrets, so no
// message quotes one.
func (v value) variables() map[string]string {
	if v.kind != kindMap {
		v.fail("write a map, such as {NAME: value}, not %s", v.kind)
	}
	if len(v.fields) > maxNames {
		v.d.add(tooLarge(v.position, "%s: has %d entries; keep at most %d", v.path, len(v.fields), maxNames))
		return nil
	}
	vars := map[string]string{}
	for _, f := range v.fields {
		if _, repeated := vars[f.key]; repeated {
			v.d.fail(f.position, v.path, "%s is set twice; keep one of them", f.key)
		} else if f.key == "" || strings.ContainsAny(f.key, "=\x00\n") {
			v.d.fail(f.position, v.path, "a name cannot be empty or contain =; write NAME: value")
		} else {
			vars[f.key] = v.child(f.key, f.value).literal()
		}
	}
	return vars
}
