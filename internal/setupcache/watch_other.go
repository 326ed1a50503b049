//go:build !linux

package setupcache

// Watch cannot tell on this system which files are opened, so stop returns nil.
func Watch(string, []string) (stop func() map[string]bool) {
	return func() map[string]bool { return nil }
}
