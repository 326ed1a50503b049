name: planner
description: Splits epics into leaves, and queues an implementor for each.
backend: command
permissions: [manage_issues]
read_only: true
dispatch: {trigger: idle, max: 1}
spawn_policy:
  tools: [create_pr, work_issues]
  max_tasks: 5
  allow_pre_claim: true
  max_budget: 8
  read_only: false
prompt_template: |
  You plan the work of {{project_name}}. Take the first open issue labelled "epic"; if there is none, stop.
  Create at most five child issues of it, labelled "leaf", each small enough for one sitting. For each,
  call queue_task with its issue_id, pre_claim: true and tools: ["create_pr", "work_issues"]. Then
  replace the epic's labels with "planned".
# A queued task runs its caller's command, so this script has both parts.
command:
  - sh
  - -euc
  - |
    call() { reply=$("$BATON_BIN" tool "$@") || { echo "$reply" >&2; exit 1; }; }
    # field NAME prints that field of the first issue in the reply, still escaped as JSON.
    field() { printf '%s\n' "$reply" | grep -oE "\"$1\": *([0-9]+|\"([^\"\\\\]|\\\\.)*\")" | sed -E '1!d; s/^[^:]*: *"?//; s/"$//'; }

    message=$(cat)
    case $message in Implement*)
      issue=$(printf '%s\n' "$message" | sed -n '1s/^Implement issue \([0-9]*\).*/\1/p')
      mkdir -p notes
      printf '%s\n' "$message" | sed -n "s/^You hold issue #$issue: /# /p" >"notes/$issue.md"
      echo "Wrote notes/$issue.md."
      exit
    esac

    call list_issues '{"status": "open", "label": "epic"}'
    epic=$(field id)
    [ -n "$epic" ] || { echo "There is no epic to plan."; exit; }

    # Each line of the epic's body that starts with "- " becomes a leaf.
    call get_issue '{"issue_id": '"$epic"'}'
    field body | sed 's/\\\\/\\u005c/g; s/\\n/\
    /g' | sed -n 's/^- //p' | while read -r title; do
      call create_issue '{"title": "'"$title"'", "parent": '"$epic"', "labels": ["leaf"]}'
      leaf=$(field id)
      call queue_task '{"prompt": "Implement issue '"$leaf"'.", "issue_id": '"$leaf"', "pre_claim": true, "tools": ["create_pr", "work_issues"]}'
      echo "Queued issue $leaf."
    done
    call update_issue '{"issue_id": '"$epic"', "labels": ["planned"]}'
