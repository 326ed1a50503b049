#!/bin/sh
# Fails until greet.sh takes a name.
expect() {
	want=$1
	shift
	got=$(sh greet.sh "$@")
	[ "$got" = "$want" ] || { echo "greet.sh $*: got '$got', want '$want'"; exit 1; }
}
expect "Hello, world!"
expect "Hello, Ada Lovelace!" "Ada Lovelace"
