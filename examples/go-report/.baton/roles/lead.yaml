# The scripts are inline because a task's worktree holds only what is committed,
# while roles are read from the checkout. So a fresh copy of .baton/ works as is.
name: lead
description: Has every package of a Go module checked, and then one report written.
backend: command
team: [checker, reporter]
after_fan_out: compile
max_tasks: 1000
command:
  - sh
  - -euc
  - |
    # create ARGUMENTS adds a task and prints its ID as a JSON string.
    create() {
      reply=$("$BATON_BIN" tool create_task "$1") || { echo "$reply" >&2; exit 1; }
      printf '%s\n' "$reply" | sed -n 's/.*"task_id": *\("[^"]*"\).*/\1/p'
    }

    # With -e, a package that does not build is still listed, and so reported.
    packages=$(go list -e -f '{{if .Dir}}{{.ImportPath}}{{end}}' ./...)
    if [ -z "$packages" ]; then
      echo "There is no Go package here. Run this team in a Go module whose files are committed." >&2
      exit 1
    fi

    checks=
    for package in $packages; do
      # An import path holds nothing that JSON would have to escape.
      id=$(create '{"title": "'"$package"'", "description": "Vet and test it.", "assigned_to": "checker"}')
      checks=${checks:+$checks, }$id
    done
    create '{"title": "Report", "assigned_to": "reporter", "depends_on": ['"$checks"']}' >/dev/null

    # The tasks start when this turn ends, and Baton joins their results.
    echo "Planned a check of each package, and a report."
