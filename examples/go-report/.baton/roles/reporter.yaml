name: reporter
description: Turns the checkers' verdicts into REPORT.md.
backend: command
command:
  - sh
  - -euc
  - |
    # After the prompt, stdin has each dependency's result under "## <title>".
    awk '
      /^## / { package = substr($0, 4); failing = 0 }
      /^(PASS|FAIL): / {
        rows = rows "| `" package "` | " $0 " |\n"
        total++
        if (failing = /^FAIL/) findings = findings "\n## " package "\n\n"
        else passed++
      }
      failing && /^    / { findings = findings $0 "\n" }
      END {
        printf "# Module report\n\n%d of %d packages pass.\n\n", passed, total
        printf "| Package | Verdict |\n|---|---|\n%s%s", rows, findings
      }
    ' >REPORT.md

    # Baton commits the file to the branch of this task, and merges that upward.
    echo "$(sed -n 3p REPORT.md) See REPORT.md."
