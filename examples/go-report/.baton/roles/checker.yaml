name: checker
description: Vets and tests the Go package that its task's title names.
backend: command
read_only: true
command:
  - sh
  - -euc
  - |
    package=$(sed -n 1p)

    # A failing package is a finding. Exiting with an error would fail this
    # task and block the report that depends on it.
    if ! output=$(go vet "$package" 2>&1); then
      echo "FAIL: go vet found problems"
    elif ! output=$(go test "$package" 2>&1); then
      echo "FAIL: the tests fail"
    else
      case $output in
        *"[no test files]"*) echo "PASS: go vet is clean; there are no tests" ;;
        *) echo "PASS: go vet is clean and the tests pass" ;;
      esac
      exit
    fi

    # Indented, the output is a Markdown code block and never a heading.
    echo
    printf '%s\n' "$output" | sed -n '1,40s/^/    /p'
