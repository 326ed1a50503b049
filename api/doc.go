// Package api is Baton's durable contract: the names, IDs, codes and payloads
// that reach a workflow's history, the store or a user's script.
//
// Stored workflows and outside programs depend on every JSON name here, so a
// field may be added but never renamed. The package imports nothing of Baton's
// and does no I/O.
package api
