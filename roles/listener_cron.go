package roles

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/samber/lo"

	"github.com/baton/baton/internal/decode"
)

// When is the times at which a listener fires: at each interval, or else at every
// minute that one of the calendars matches.
//
// A cron line is not left to Temporal, whose dialect fires only when both the day
// of the month and the weekday match, and which could refuse a line halfway
// through an apply.
type When struct {
	Every     time.Duration `json:"every,omitempty"`
	Line      string        `json:"line,omitempty"`
	Calendars []Calendar    `json:"calendars,omitempty"`
	Timezone  string        `json:"timezone,omitempty"`
}

// Calendar lists the values that match, for each field of a cron line.
type Calendar struct{ Minutes, Hours, Days, Months, Weekdays []int }

func (w When) String() string {
	if w.Every > 0 {
		return fmt.Sprintf("every %d s", w.Every/time.Second)
	}
	return w.Line + " (" + w.Timezone + ")"
}

// anyDay is the bit by which the parser marks a field that is a star.
const anyDay = 1 << 63

// seventhDay finds Sunday as 7, which crontab accepts and the parser does not.
var seventhDay = regexp.MustCompile(`^(?:(\w+)-)?7$`)

func cronLine(v decode.Value) When {
	const remedy = `write minute, hour, day, month and weekday, such as "30 9 * * mon-fri", or @hourly, @daily or "@every 90s"`
	if !v.Is(decode.KindText, `a cron line in quotes, such as "30 9 * * *"`) {
		return When{}
	}
	fields := strings.Fields(strings.ToLower(v.Text))
	w := When{Line: strings.Join(fields, " ")}
	if interval, ok := strings.CutPrefix(w.Line, "@every "); ok {
		if w.Every, _ = time.ParseDuration(interval); w.Every <= 0 || w.Every%time.Second != 0 {
			v.Fail("write whole seconds after @every, such as 90s or 1h30m, not %.60q", interval)
		}
		return w
	}
	if strings.Contains(w.Line, "tz=") {
		v.Fail("a time zone has a key of its own; move it to source.timezone")
		return w
	}
	if len(fields) == 5 {
		fields[4] = strings.Join(lo.Map(strings.Split(fields[4], ","), sundayAsZero), ",")
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		v.Fail("%.60q is not a cron line (%.100v); %s", v.Text, err, remedy)
		return w
	}
	if spec.Location = time.UTC; spec.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		v.Fail("%.60q matches no date, so it would never fire; %s", v.Text, remedy)
		return w
	}

	both := Calendar{bits(spec.Minute), bits(spec.Hour), bits(spec.Dom), bits(spec.Month), bits(spec.Dow)}
	w.Calendars = []Calendar{both}
	if (spec.Dom|spec.Dow)&anyDay == 0 { // As in crontab, either will do.
		w.Calendars = append(w.Calendars, both)
		w.Calendars[0].Weekdays, w.Calendars[1].Days = lo.Range(7), lo.RangeFrom(1, 31)
	}
	return w
}

func sundayAsZero(item string, _ int) string {
	switch m := seventhDay.FindStringSubmatch(item); {
	case m == nil:
		return item
	case m[1] == "" || m[1] == "7":
		return "0"
	default:
		return m[1] + "-6,0"
	}
}

func bits(set uint64) []int {
	return lo.Filter(lo.Range(60), func(i, _ int) bool { return set&(1<<i) != 0 })
}

func timezone(v decode.Value) string {
	name := v.Word()
	if strings.EqualFold(name, "UTC") {
		return "UTC"
	}
	// Local would mean the server's zone, which need not be the author's.
	if _, err := time.LoadLocation(name); v.Kind == decode.KindText && (err != nil || name == "" || name == "Local") {
		v.Fail("%.60q is not a time zone; write a name such as Europe/Paris or UTC, with its capitals", name)
	}
	return name
}
