// Package clock measures time as those who wait for this machine see it.
package clock

import "time"

// Since is [time.Since] with the time that the machine slept, which only the wall clock
// counts. Setting that clock back does not shorten it.
func Since(t time.Time) time.Duration { return max(time.Since(t), time.Since(t.Round(0))) }
