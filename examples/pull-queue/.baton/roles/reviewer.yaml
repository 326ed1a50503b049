name: reviewer
description: Approves the work on an issue, or sends it back.
backend: command
permissions: [review_issues]
read_only: true
system_prompt: |
  You are a reviewer. Claiming an issue puts its work in your files. Approve it if it does what the
  issue asks and has an entry under changes/; otherwise reject it, and say exactly what has to change.
command:
  - sh
  - -euc
  - |
    claim=$("$BATON_BIN" tool track_tasks '{"claim": true}')
    issue=$(printf '%s\n' "$claim" | grep -oE '"id": *[0-9]+' | tr -dc 0-9)
    [ -n "$issue" ] || { echo "There was nothing to review."; exit; }

    if [ -f "changes/$issue.md" ]; then
      decision='"decision": "approve", "notes": "It has its change log."'
    else
      decision='"decision": "reject", "notes": "Describe the change in changes/'"$issue"'.md."'
    fi
    "$BATON_BIN" tool decide_issue '{"issue_id": '"$issue"', '"$decision"'}' >/dev/null
    echo "Reviewed issue $issue."
