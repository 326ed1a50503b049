// Package manual checks the Markdown pages of the repository: that their examples
// load, and that their links lead somewhere.
package manual
