name: dev
description: Does one issue at a time.
backend: command
system_prompt: |
  You are a developer. Claim an issue and do what it asks, with tests. If its note has a reviewer's
  remarks, answer them. If you cannot finish it, release it with the reason.
command:
  - sh
  - -euc
  - |
    claim=$("$BATON_BIN" tool track_tasks '{"claim": true}')
    issue=$(printf '%s\n' "$claim" | grep -oE '"id": *[0-9]+' | tr -dc 0-9)
    [ -n "$issue" ] || { echo "There was nothing to claim."; exit; }

    mkdir -p work
    echo "The work on issue $issue." >"work/$issue.md"
    # It forgets the change log until the reviewer's note asks for it.
    case $claim in *"changes/$issue.md"*)
      mkdir -p changes
      echo "Issue $issue is done." >"changes/$issue.md"
    esac
    echo "Worked on issue $issue."
