description: Writes CHANGELOG.md if the review among its inputs approves.
command:
  - sh
  - -ec
  - |
    # The results of a step's dependencies follow its prompt on stdin.
    grep -q '"verdict": *"approve"' || { echo "The review asks for changes." >&2; exit 1; }
    echo "- greet.sh takes an optional name." >> CHANGELOG.md
    echo "Added the change to CHANGELOG.md."
